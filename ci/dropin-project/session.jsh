import java.util.stream.*
record Point(int x, int y) {}
int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
var points = IntStream.range(0, 10).mapToObj(i -> new Point(i, fib(i))).toList()
System.out.println(points.get(9))
int fib(int n) { return -n; }
System.out.println("redefined " + fib(3) + " on " + System.getProperty("java.vm.name"))
/exit
