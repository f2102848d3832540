import harness.*;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A service that keeps 1 GiB of sessions, by HotSpot's object sizes. Every request makes garbage, and
 * its reply lives for a few thousand more. Some requests change a session, and some replace one.
 */
public final class Sessions implements Workload {
    private record Item(String name, long price, int count) {}

    private record Session(String user, byte[] token, List<Item> cart, Map<String, String> settings) {}

    private record Reply(List<String> lines, long total) {}

    private static final String[] SETTINGS = {"language", "theme", "zone"};

    private final Map<Long, Session> sessions = new HashMap<>();
    private final Reply[] unsent = new Reply[4096];
    private Rng rng;
    private int population;

    public static void main(String[] args) {
        Harness.run(new Sessions(), args);
    }

    @Override
    public void setUp(Config config) {
        rng = new Rng(config.seed());
        population = config.scale(10_000, 900_000, 1_200_000);
        for (long id = 0; id < population; id++) {
            sessions.put(id, newSession());
        }
        System.gc(); // Each VM starts with nothing left to catch up on.
        System.out.println("the live set is built");
    }

    /** It goes on from the state that it finds, so a process has one iteration. */
    @Override
    public void iterate(Checksum sum) {
        for (int request = 0; request < 7 * population; request++) {
            long id = rng.skewed(population);
            Session session = sessions.get(id);
            switch (rng.below(8)) {
                case 0, 1, 2 -> sessions.put((long) rng.below(population), newSession());
                case 3 -> session.cart().set(rng.below(session.cart().size()), newItem());
                default -> {}
            }
            Reply reply = render(session);
            unsent[request % unsent.length] = reply;
            sum.add(reply.total()).add(reply.lines().get(0).length());
        }
    }

    private Item newItem() {
        return new Item("article " + rng.below(1_000_000), rng.below(10_000), 1 + rng.below(5));
    }

    private Session newSession() {
        List<Item> cart = new ArrayList<>();
        for (int i = 2 + rng.below(7); i > 0; i--) {
            cart.add(newItem());
        }
        Map<String, String> settings = new HashMap<>(4);
        for (String name : SETTINGS) {
            settings.put(name, Integer.toString(rng.below(1000)));
        }
        return new Session("user " + rng.below(1 << 30), new byte[32 + rng.below(256)], cart, settings);
    }

    private static Reply render(Session session) {
        List<String> lines = new ArrayList<>();
        long total = session.token().length;
        lines.add("Hello, " + session.user() + " (" + session.settings().get("language") + ")");
        for (Item item : session.cart()) {
            lines.add("<tr><td>" + item.name() + "</td><td>" + item.count() + "</td></tr>");
            total += item.price() * item.count();
        }
        return new Reply(lines, total);
    }
}
