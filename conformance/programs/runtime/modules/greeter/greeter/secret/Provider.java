package greeter.secret;

public class Provider implements Runnable {
    public void run() { System.out.println("provided: " + new Error().getStackTrace()[0]); }
}
