package com.example;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;

/** Any of its class initializers ends the process. */
public class Queue implements Comparable<Queue> {
    static int ran() {
        Runtime.getRuntime().halt(42);
        return 0;
    }

    static int offers = ran();
    static final VarHandle HEAD = handle();

    static VarHandle handle() {
        try {
            return MethodHandles.lookup().findVarHandle(Queue.class, "head", Node.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static class Node {
        static int made = ran();
        Node next;

        Node(Node next) {
            this.next = next;
            made++;
        }
    }

    static class Limits {
        static int most = ran();

        static boolean allow(int size) {
            return size < most;
        }
    }

    interface Scale {
        int UNIT = ran();

        int apply(int value);

        default int twice(int value) {
            return apply(apply(value));
        }
    }

    static class Absent {
        static void call() {}
    }

    Node head;
    final AtomicInteger size = new AtomicInteger();

    public boolean offer() {
        if (!Limits.allow(size.get())) {
            throw new IllegalStateException("the queue is full");
        }
        head = new Node(head);
        offers++;
        return size.compareAndSet(0, 1);
    }

    static int sum(int[] values) {
        int sum = 0;
        for (int value : values) {
            sum += value;
        }
        return sum;
    }

    static long sum(long[] values, String unit) {
        return values[0] + unit.length();
    }

    String linked(int value) {
        IntUnaryOperator negate = operand -> -operand;
        Scale scale = operand -> 3 * operand;
        HEAD.setVolatile(this, null);
        return "is " + scale.twice(negate.applyAsInt(value));
    }

    static void incomplete() {
        Absent.call();
    }

    @Override
    public int compareTo(Queue other) {
        return size.get() - other.size.get();
    }

    native void foreign();
}
