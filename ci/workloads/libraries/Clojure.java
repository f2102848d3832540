import clojure.lang.IFn;
import harness.*;

/** Analyses generated orders in Clojure: persistent collections, lazy sequences, boxed numbers and dynamic dispatch. */
public final class Clojure implements Workload {
    private static final String PROGRAM = """
            (ns orders (:require [clojure.string :as string] [clojure.walk :as walk]))

            (defprotocol Priced (price [this]))
            (defrecord Item [product quantity cents] Priced (price [_] (* quantity cents)))
            (defrecord Bundle [items] Priced (price [_] (quot (* 9 (reduce + (map price items))) 10)))

            (defmulti postage :delivery)
            (defmethod postage :letter [order] (* 80 (count (:lines order))))
            (defmethod postage :parcel [order] (max 0 (- 900 (quot (:total order) 100))))
            (defmethod postage :default [_] 0)

            (defn parse-order [{:keys [items] :as order}]
              (let [[bundled single] (split-at 2 (map map->Item items))
                    lines (into [(->Bundle (vec bundled))] single)]
                (assoc order :lines lines :total (transduce (map price) + lines))))

            (defn accounts [orders]
              (reduce (fn [accounts {:keys [customer total items] :as order}]
                        (-> accounts
                            (update-in [customer :spent] (fnil + 0) total (postage order))
                            (update-in [customer :products] (fnil into #{}) (map :product items))))
                      {} orders))

            (defn bought-together [orders]
              (->> (for [{:keys [items]} orders, a items, b items
                         :when (neg? (compare (:product a) (:product b)))]
                     [(:product a) (:product b)])
                   frequencies
                   (filter #(> (val %) 1))
                   (sort-by (juxt (comp - val) key))
                   (take 20)))

            (defn moving-sums [orders]
              (->> (map :total orders) (partition 8 1) (map #(apply + %)) (into (sorted-set))))

            (defn report [orders]
              (let [orders (mapv parse-order orders)]
                (string/join " "
                  [(hash (accounts orders))
                   (pr-str (bought-together orders))
                   (reduce bit-xor (moving-sums orders))
                   (hash (walk/postwalk #(if (number? %) (inc %) %) (map :items (take-nth 4 orders))))])))
            """;

    private IFn report;
    private Object orders;

    public static void main(String[] args) {
        Harness.run(new Clojure(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        Words words = new Words(rng, 1000);
        StringBuilder text = new StringBuilder("[");
        for (int order = config.scale(200, 20_000, 200_000); order > 0; order--) {
            text.append("{:customer " + rng.skewed(3000) + " :delivery " + rng.pick(":letter", ":parcel", ":pickup") + " :items [");
            for (int item = 1 + rng.below(6); item > 0; item--) {
                text.append("{:product \"" + words.word() + "\" :quantity " + (1 + rng.skewed(9)) + " :cents " + rng.below(9000) + "}");
            }
            text.append("]}");
        }
        orders = clojure.java.api.Clojure.read(text.append(']').toString());
        report = (IFn) clojure.java.api.Clojure.var("clojure.core", "load-string").invoke(PROGRAM);
    }

    @Override
    public void iterate(Checksum sum) {
        sum.add((String) report.invoke(orders));
    }
}
