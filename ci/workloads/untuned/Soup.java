import harness.*;
import java.util.*;
import org.jsoup.Jsoup;
import org.jsoup.nodes.*;
import org.jsoup.safety.Safelist;

/** Parses untidy generated HTML with jsoup, queries it, edits it and cleans it. */
public final class Soup implements Workload {
    private static final String[] TAGS = {"div", "p", "span", "b", "ul", "li", "table", "td", "h2", "blockquote"};
    private static final String[] QUERIES = {"div > p.c1", "li:nth-child(2n+1) a[href*=e]", "td:contains(an)", "h2 ~ span"};

    private final List<String> pages = new ArrayList<>();

    public static void main(String[] args) {
        Harness.run(new Soup(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        Words words = new Words(rng, 1000);
        for (int page = config.scale(2, 120, 1200); page > 0; page--) {
            StringBuilder html = new StringBuilder("<!doctype html><title>" + words.phrase(3) + "</title>");
            for (int section = 0; section < 30; section++) {
                element(html, rng, words, 3);
            }
            pages.add(html.toString());
        }
    }

    private static void element(StringBuilder html, Rng rng, Words words, int depth) {
        String tag = TAGS[rng.skewed(TAGS.length)];
        html.append("<" + tag + " class=c" + rng.below(4) + ">" + words.phrase(3) + " &amp; ");
        for (int child = depth == 0 ? 0 : rng.below(5); child > 0; child--) {
            element(html, rng, words, depth - 1);
        }
        if (rng.below(4) == 0) {
            html.append("<a href='/" + words.word() + "' style='color: red'>" + words.word() + "</a>");
        }
        // The parser has to close some elements itself.
        if (rng.below(20) != 0) {
            html.append("</" + tag + ">");
        }
    }

    @Override
    public void iterate(Checksum sum) {
        for (String page : pages) {
            Document document = Jsoup.parse(page);
            for (String query : QUERIES) {
                sum.add(document.select(query).addClass("found").text());
            }
            sum.add(Jsoup.clean(document.body().html(), Safelist.relaxed()));
        }
    }
}
