(require '[clojure.string :as string] '[clojure.pprint :refer [cl-format]])

(defprotocol Shape (area [shape]))
(defrecord Square [side] Shape (area [_] (* side side)))
(defmulti size class)
(defmethod size String [text] (count text))
(defmethod size :default [shape] (area shape))

(def words (mapcat #(string/split (cl-format nil "~R" %) #"[ ,-]+") (range 2000)))
(def total (ref 0))
(dorun (pmap #(dosync (alter total + (size %))) (map ->Square (range 1000))))

(println (apply max-key val (frequencies words)) @total "on" (System/getProperty "java.vm.name"))
(shutdown-agents)
