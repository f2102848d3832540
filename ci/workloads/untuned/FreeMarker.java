import freemarker.template.*;
import harness.*;
import java.io.*;
import java.util.*;

/** Renders pages from beans and maps with FreeMarker's template interpreter. */
public final class FreeMarker implements Workload {
    private static final String TEMPLATE = """
            <#ftl output_format="HTML">
            <#macro cell value kind="text"><td class="${kind}">${value}</td></#macro>
            <#function worth items><#local sum = 0><#list items as item><#local sum += item.price * item.stock></#list><#return sum></#function>
            <h1>${title?capitalize}</h1>
            <#list items?sort_by("name")?chunk(10) as page>
              <table id="page-${page?counter}" data-worth="${worth(page)?string("#,##0.00")}">
              <#list page as item>
                <tr class="${item?item_parity}">
                  <@cell item.name?upper_case/><@cell item.price?string["0.00"] "money"/>
                  <#if item.stock == 0><@cell "sold out"/><#elseif item.stock lt 5><@cell "only ${item.stock} left"/><#else><@cell item.stock/></#if>
                  <td><#list item.tags as tag>${tag?replace("e", "&")?left_pad(8)}<#sep>, </#list></td>
                </tr>
              </#list>
              </table>
            </#list>
            """;

    public static final class Item {
        private final String name;
        private final double price;
        private final int stock;
        private final List<String> tags;

        Item(Rng rng, Words words) {
            name = words.phrase(2);
            price = rng.below(100_000) / 100.0;
            stock = rng.skewed(50);
            tags = List.of(words.phrase(1 + rng.below(4)).split(" "));
        }

        public String getName() { return name; }
        public double getPrice() { return price; }
        public int getStock() { return stock; }
        public List<String> getTags() { return tags; }
    }

    private final List<Map<String, Object>> models = new ArrayList<>();

    public static void main(String[] args) {
        Harness.run(new FreeMarker(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        Words words = new Words(rng, 1000);
        for (int page = config.scale(5, 500, 5000); page > 0; page--) {
            List<Item> items = new ArrayList<>();
            for (int item = 50 + rng.below(100); item > 0; item--) {
                items.add(new Item(rng, words));
            }
            models.add(Map.of("title", words.phrase(3), "items", items));
        }
    }

    @Override
    public void iterate(Checksum sum) throws Exception {
        Configuration configuration = new Configuration(Configuration.VERSION_2_3_30);
        configuration.setLocale(Locale.US);
        Template template = new Template("page", TEMPLATE, configuration);
        for (Map<String, Object> model : models) {
            StringWriter page = new StringWriter();
            template.process(model, page);
            sum.add(page.toString());
        }
    }
}
