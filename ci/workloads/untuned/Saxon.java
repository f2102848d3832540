import harness.*;
import java.io.*;
import java.util.*;
import javax.xml.transform.stream.StreamSource;
import net.sf.saxon.s9api.*;

/** Compiles an XQuery with Saxon, and runs it over generated order books. */
public final class Saxon implements Workload {
    private static final String QUERY = """
            declare function local:total($order as element()) as xs:decimal {
              sum(for $line in $order/line return xs:decimal($line/@price) * xs:integer($line/@count))
            };
            <summary>{
              for $order in /shop/order
              let $total := local:total($order)
              group by $customer := string($order/@customer)
              order by sum($total) descending, $customer
              return <customer name="{upper-case(/shop/customer[@id = $customer]/name)}" total="{sum($total)}">{
                for $word in distinct-values($order/note ! tokenize(., '\\s+'))[matches(., '^[a-m].*[aeiou]$')]
                order by $word
                return <word>{replace($word, '([aeiou])', '$1$1')}</word>,
                <latest>{max($order/@date ! xs:date(.)) + xs:dayTimeDuration('P30D')}</latest>
              }</customer>
            }</summary>
            """;

    private final List<String> shops = new ArrayList<>();

    public static void main(String[] args) {
        Harness.run(new Saxon(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        Words words = new Words(rng, 1000);
        for (int shop = config.scale(1, 12, 120); shop > 0; shop--) {
            StringBuilder xml = new StringBuilder("<shop>");
            for (int id = 0; id < 100; id++) {
                xml.append("<customer id='c" + id + "'><name>" + words.phrase(2) + "</name></customer>");
            }
            for (int order = config.scale(100, 2000, 2000); order > 0; order--) {
                xml.append("<order customer='c" + rng.skewed(100) + "' date='202" + rng.below(6) + "-0"
                        + (1 + rng.below(9)) + "-1" + rng.below(10) + "'><note>" + words.phrase(8) + "</note>");
                for (int line = rng.below(5); line >= 0; line--) {
                    xml.append("<line count='" + rng.below(9) + "' price='" + rng.below(500) + ".95'/>");
                }
                xml.append("</order>\n");
            }
            shops.add(xml.append("</shop>").toString());
        }
    }

    @Override
    public void iterate(Checksum sum) throws Exception {
        Processor processor = new Processor(false);
        XQueryExecutable query = processor.newXQueryCompiler().compile(QUERY);
        for (String shop : shops) {
            XQueryEvaluator evaluator = query.load();
            evaluator.setSource(new StreamSource(new StringReader(shop)));
            ByteArrayOutputStream summary = new ByteArrayOutputStream();
            evaluator.run(processor.newSerializer(summary));
            sum.add(summary.toByteArray());
        }
    }
}
