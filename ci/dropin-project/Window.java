import java.awt.BorderLayout;
import java.awt.Color;
import java.awt.Point;
import java.awt.Robot;
import java.awt.event.InputEvent;
import java.util.concurrent.CountDownLatch;
import javax.swing.JButton;
import javax.swing.JFrame;
import javax.swing.JPanel;
import javax.swing.JScrollPane;
import javax.swing.JTable;
import javax.swing.JTree;
import javax.swing.SwingUtilities;

/** Opens a window, clicks its button through the X server, and reads the effect back from the screen. */
public class Window {
    static JFrame frame;
    static JButton button;
    static JPanel lamp;

    public static void main(String[] arguments) throws Exception {
        CountDownLatch clicked = new CountDownLatch(1);
        SwingUtilities.invokeAndWait(() -> {
            frame = new JFrame("Window");
            button = new JButton("Light the lamp");
            lamp = new JPanel();
            button.addActionListener(event -> {
                lamp.setBackground(Color.ORANGE);
                clicked.countDown();
            });
            frame.add(button, BorderLayout.NORTH);
            frame.add(new JTree(), BorderLayout.WEST);
            frame.add(new JScrollPane(new JTable(40, 4)));
            frame.add(lamp, BorderLayout.SOUTH);
            frame.setSize(500, 400);
            frame.setVisible(true);
        });
        Robot robot = new Robot();
        robot.waitForIdle();
        Point corner = button.getLocationOnScreen();
        robot.mouseMove(corner.x + 20, corner.y + 10);
        robot.mousePress(InputEvent.BUTTON1_DOWN_MASK);
        robot.mouseRelease(InputEvent.BUTTON1_DOWN_MASK);
        clicked.await();
        corner = lamp.getLocationOnScreen();
        while (!robot.getPixelColor(corner.x + 5, corner.y + 5).equals(Color.ORANGE)) {
            robot.delay(5);
        }
        System.out.println("the lamp is lit on " + System.getProperty("java.vm.name"));
        System.exit(0);
    }
}
