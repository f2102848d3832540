import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Prints the order in which a young collection puts a list's nodes and values. Only {@code next} is used. */
public class Placement {
    static class Node {
        Object value;
        Node next;
    }

    static Node list;
    static Object garbage;
    static Unsafe unsafe;

    static int length(Node node) {
        int length = 0;
        for (; node != null; node = node.next) length++;
        return length;
    }

    static long address(Object object) {
        return Integer.toUnsignedLong(unsafe.getInt(new Object[] {object}, (long) Unsafe.ARRAY_OBJECT_BASE_OFFSET));
    }

    static Node node(int count) {
        Node node = new Node();
        node.value = new Object();
        node.next = count > 1 ? node(count - 1) : null;
        return node;
    }

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        length(node(1));
        System.gc();

        list = node(6);
        for (long born = address(list); address(list) == born; ) garbage = new byte[1000];
        var names = new java.util.TreeMap<Long, String>();
        int index = 0;
        for (Node node = list; node != null; node = node.next, index++) {
            names.put(address(node), "N".concat(Integer.toString(index)));
            names.put(address(node.value), "V".concat(Integer.toString(index)));
        }
        System.out.println(String.join(" ", names.values()));
    }
}
