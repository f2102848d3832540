import java.lang.module.*;
import java.nio.file.*;
import java.nio.file.spi.FileSystemProvider;
import java.util.*;

/** Describes the boot layer and the built-in loaders. With an argument, prints what may differ between VMs. */
public class Layer {
    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println("hash " + new Object().hashCode());
            System.out.println("order " + Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17));
            return;
        }
        Module own = Layer.class.getModule();
        List<Module> all = new ArrayList<>(ModuleLayer.boot().modules());
        all.sort(Comparator.comparing(Module::getName));
        for (Module module : all) {
            ClassLoader loader = module.getClassLoader();
            System.out.println(module + " " + (loader == null ? null : loader.getName()) + " " + module.canRead(own)
                + " " + (module.getName() == module.getName().intern()));
            System.out.println(all.stream().filter(module::canRead).toList());
            for (String name : new TreeSet<>(module.getPackages())) {
                System.out.println(name + " " + module.isExported(name, own) + " " + module.isOpen(name, own) + " "
                    + all.stream().filter(other -> module.isExported(name, other)).count());
            }
            // These sets are laid out by the identity hashes of an enum's constants.
            for (var requires : new TreeSet<>(module.getDescriptor().requires())) {
                System.out.println(requires.name() + " "
                    + Arrays.stream(ModuleDescriptor.Requires.Modifier.values()).filter(requires.modifiers()::contains).toList());
            }
        }
        System.out.println(ModuleLayer.boot().parents().get(0) == ModuleLayer.empty());
        System.out.println(ModuleLayer.boot().configuration().parents().get(0) == Configuration.empty());
        System.out.println(new TreeSet<>(FileSystemProvider.installedProviders().stream().map(FileSystemProvider::getScheme).toList()));
        System.out.println(java.util.spi.ToolProvider.findFirst("jar").isPresent());
        System.out.println(own == ClassLoader.getSystemClassLoader().getUnnamedModule());
        System.out.println(ClassLoader.getSystemResource("marker") != null);
        System.out.println(Layer.class.desiredAssertionStatus() + " " + System.getProperty("key"));
        try {
            System.out.println(java.sql.Date.valueOf("2020-01-02").getClass().getClassLoader().getName());
        } catch (NoClassDefFoundError e) {
            System.out.println(e);
        }
        try {
            // The VM itself decides this.
            System.out.println(jdk.internal.misc.VM.isBooted());
        } catch (IllegalAccessError e) {
            System.out.println(e.getClass());
        }
    }
}
