package greeter;

public class Greeter {}
