//! The programs in a JDK's `bin`. They are all the one launcher, with arguments of their own.

/// Each program's name, and what it puts before the user's arguments.
pub const PROGRAMS: [(&str, &str); 30] = [
    ("java", ""),
    ("jar", "-m jdk.jartool/sun.tools.jar.Main"),
    ("jarsigner", "-m jdk.jartool/sun.security.tools.jarsigner.Main"),
    ("javac", "-J--add-modules=ALL-DEFAULT -m jdk.compiler/com.sun.tools.javac.Main"),
    ("javadoc", "-J--add-modules=ALL-DEFAULT -m jdk.javadoc/jdk.javadoc.internal.tool.Main"),
    ("javap", "-m jdk.jdeps/com.sun.tools.javap.Main"),
    ("jcmd", "-m jdk.jcmd/sun.tools.jcmd.JCmd"),
    (
        "jconsole",
        "-J--add-opens=java.base/java.io=jdk.jconsole -J--add-modules=ALL-DEFAULT -J-Djconsole.showOutputViewer \
         -J-Djdk.attach.allowAttachSelf=true -m jdk.jconsole/sun.tools.jconsole.JConsole",
    ),
    ("jdb", "-m jdk.jdi/com.sun.tools.example.debug.tty.TTY"),
    ("jdeprscan", "-m jdk.jdeps/com.sun.tools.jdeprscan.Main"),
    ("jdeps", "-m jdk.jdeps/com.sun.tools.jdeps.Main"),
    ("jfr", "-m jdk.jfr/jdk.jfr.internal.tool.Main"),
    ("jhsdb", "-m jdk.hotspot.agent/sun.jvm.hotspot.SALauncher"),
    ("jimage", "-m jdk.jlink/jdk.tools.jimage.Main"),
    ("jinfo", "-m jdk.jcmd/sun.tools.jinfo.JInfo"),
    ("jlink", "-J--add-modules=ALL-DEFAULT -m jdk.jlink/jdk.tools.jlink.internal.Main"),
    ("jmap", "-m jdk.jcmd/sun.tools.jmap.JMap"),
    ("jmod", "-m jdk.jlink/jdk.tools.jmod.Main"),
    ("jnativescan", "-m jdk.jdeps/com.sun.tools.jnativescan.Main"),
    ("jpackage", "-m jdk.jpackage/jdk.jpackage.main.Main"),
    ("jps", "-m jdk.jcmd/sun.tools.jps.Jps"),
    ("jrunscript", "-J--add-modules=ALL-DEFAULT -m java.scripting/com.sun.tools.script.shell.Main"),
    ("jshell", "-m jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider"),
    ("jstack", "-m jdk.jcmd/sun.tools.jstack.JStack"),
    ("jstat", "-m jdk.jcmd/sun.tools.jstat.Jstat"),
    ("jstatd", "-m jdk.jstatd/sun.tools.jstatd.Jstatd"),
    ("jwebserver", "-m jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer"),
    ("keytool", "-m java.base/sun.security.tools.keytool.Main"),
    ("rmiregistry", "-m java.rmi/sun.rmi.registry.RegistryImpl"),
    ("serialver", "-m jdk.compiler/sun.tools.serialver.SerialVer"),
];

/// The folder of a Scorch home that holds the classes of `ShellEngine.java`.
pub const SHELL_ENGINE: &str = "lib/jshell-engine";
