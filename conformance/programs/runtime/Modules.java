// modules: modules
// flags: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED --add-modules=greeter
import static support.Check.*;

import java.lang.module.ModuleFinder;
import java.nio.file.Path;
import java.util.*;
import support.Forge;

public class Modules {
    static void create(String label, ClassLoader loader, String name) {
        show(label, new Forge(loader).function("()V", m -> { Forge.create(m, name); Forge.ops(m, Forge.RETURN); }));
    }

    public static void main(String[] args) throws Exception {
        ClassLoader system = ClassLoader.getSystemClassLoader();
        create("exported", system, "greeter/Greeter"); create("not exported", system, "greeter/secret/Provider");
        ServiceLoader.load(Runnable.class).forEach(Runnable::run);
        var finder = ModuleFinder.of(Path.of(System.getProperty("jdk.module.path")));
        var configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of("greeter"));
        var controller = ModuleLayer.defineModulesWithOneLoader(configuration, List.of(ModuleLayer.boot()), system);
        Forge user = new Forge(controller.layer().findLoader("greeter"));
        print("a second copy", user.loadClass("greeter.Greeter") != Class.forName("greeter.Greeter"), user.loadClass("greeter.Greeter").getModule());
        controller.addExports(controller.layer().findModule("greeter").get(), "greeter.secret", user.getUnnamedModule());
        show("exported at run time", user.function("()V", m -> { Forge.create(m, "greeter/secret/Provider"); Forge.ops(m, Forge.RETURN); }));
        create("but to no other", user, "greeter/secret/Provider");
        print("loaders", String.class.getClassLoader(), java.sql.Date.class.getClassLoader().getName(), String.class.getPackage());
    }
}
