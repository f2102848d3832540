<%@ page session="false" contentType="text/plain" import="java.lang.management.*, javax.management.*" %>
<%
    MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
    if (request.getParameter("deploy") != null) {
        beans.invoke(
            new ObjectName("Catalina:type=Deployer,host=localhost"), "check",
            new Object[] {"/shop"}, new String[] {String.class.getName()});
    }
    // The first collection finds what cleaners must release before the second can free the rest.
    for (int i = 0; i < 2 && request.getParameter("collect") != null; i++) {
        System.gc();
        Thread.sleep(200);
        // Only a new logger makes the library forget some of the dead ones, of which each deployment leaves dozens.
        for (int j = 0; j < 100; j++) {
            java.util.logging.Logger.getAnonymousLogger();
        }
    }
    MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
    long heap = memory.getHeapMemoryUsage().getUsed(), other = memory.getNonHeapMemoryUsage().getUsed();
    String facts = (String) beans.invoke(
        new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerCodecache", null, null);
    long code = Long.parseLong(facts.split("used=|Kb")[2]) << 10;
%>
<%= heap %> <%= code %> <%= other %> <%= ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() %>
