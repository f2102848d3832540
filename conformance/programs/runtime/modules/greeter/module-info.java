module greeter {
    exports greeter;
    provides Runnable with greeter.secret.Provider;
}
