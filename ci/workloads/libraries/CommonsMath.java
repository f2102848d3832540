import harness.*;
import java.util.*;
import org.apache.commons.math3.complex.Complex;
import org.apache.commons.math3.distribution.GammaDistribution;
import org.apache.commons.math3.linear.*;
import org.apache.commons.math3.ml.clustering.*;
import org.apache.commons.math3.ml.distance.EuclideanDistance;
import org.apache.commons.math3.ode.FirstOrderDifferentialEquations;
import org.apache.commons.math3.ode.nonstiff.DormandPrince853Integrator;
import org.apache.commons.math3.random.Well19937c;
import org.apache.commons.math3.stat.correlation.*;
import org.apache.commons.math3.transform.*;
import org.apache.commons.math3.util.FastMath;

/** Analyses generated tables with Commons Math: matrices, transforms, clusters, distributions and differential equations. */
public final class CommonsMath implements Workload {
    private static final int ROWS = 256;
    private static final int COLUMNS = 48;

    private final List<double[][]> tables = new ArrayList<>();

    public static void main(String[] args) {
        Harness.run(new CommonsMath(), args);
    }

    @Override
    public void setUp(Config config) {
        Rng rng = new Rng(config.seed());
        for (int count = config.scale(1, 16, 160); count > 0; count--) {
            double[][] table = new double[ROWS][COLUMNS];
            for (double[] row : table) {
                int group = rng.below(8);
                Arrays.setAll(row, column -> rng.unit() + (column % 8 == group ? 1 : 0));
            }
            tables.add(table);
        }
    }

    @Override
    public void iterate(Checksum sum) {
        for (double[][] table : tables) {
            RealMatrix matrix = new Array2DRowRealMatrix(table);
            decompose(matrix, sum);
            transform(matrix, sum);
            cluster(table, sum);
            sample(table[0], sum);
            integrate(table[1], sum);
        }
    }

    private static void decompose(RealMatrix matrix, Checksum sum) {
        RealMatrix covariance = new Covariance(matrix).getCovarianceMatrix();
        sum.addExact(new EigenDecomposition(covariance).getRealEigenvalue(0));
        sum.addExact(new LUDecomposition(covariance).getSolver().getInverse().getTrace());
        sum.addExact(new SingularValueDecomposition(matrix).getConditionNumber());
        sum.addExact(new QRDecomposition(matrix).getSolver().solve(new ArrayRealVector(ROWS, 1)).getNorm());
        RealMatrix blocks = new BlockRealMatrix(matrix.getData());
        sum.addExact(blocks.multiply(blocks.transpose()).getFrobeniusNorm());
        sum.addExact(new SpearmansCorrelation(matrix).getCorrelationMatrix().getNorm());
    }

    private static void transform(RealMatrix matrix, Checksum sum) {
        FastFourierTransformer fourier = new FastFourierTransformer(DftNormalization.STANDARD);
        for (int column = 0; column < COLUMNS; column++) {
            Complex[] spectrum = fourier.transform(matrix.getColumn(column), TransformType.FORWARD);
            Arrays.setAll(spectrum, i -> spectrum[i].multiply(spectrum[i].conjugate()).sqrt());
            sum.addExact(fourier.transform(spectrum, TransformType.INVERSE)[1].abs());
        }
    }

    private static void cluster(double[][] table, Checksum sum) {
        var clusterer = new KMeansPlusPlusClusterer<DoublePoint>(8, 20, new EuclideanDistance(), new Well19937c(1));
        for (var cluster : clusterer.cluster(Arrays.stream(table).map(DoublePoint::new).toList())) {
            sum.add(cluster.getPoints().size());
        }
    }

    private static void sample(double[] shapes, Checksum sum) {
        Well19937c random = new Well19937c(2);
        for (double shape : shapes) {
            GammaDistribution gamma = new GammaDistribution(random, 1 + shape, 2);
            for (double value : gamma.sample(100)) {
                sum.addExact(gamma.cumulativeProbability(value));
            }
        }
    }

    private static void integrate(double[] start, Checksum sum) {
        double[] end = new double[COLUMNS];
        new DormandPrince853Integrator(1e-9, 1, 1e-9, 1e-9).integrate(new Pendulums(), 0, start, 30, end);
        sum.addExact(end[0]);
    }

    /** A ring of pendulums, each tied to the next. The state holds each one's angle and speed. */
    private static final class Pendulums implements FirstOrderDifferentialEquations {
        @Override
        public int getDimension() {
            return COLUMNS;
        }

        @Override
        public void computeDerivatives(double time, double[] state, double[] change) {
            for (int i = 0; i < COLUMNS; i += 2) {
                change[i] = state[i + 1];
                change[i + 1] = 0.1 * (state[(i + 2) % COLUMNS] - state[i]) - FastMath.sin(state[i]);
            }
        }
    }
}
