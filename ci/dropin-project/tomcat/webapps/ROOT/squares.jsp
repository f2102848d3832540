<%@ page session="false" contentType="text/html;charset=UTF-8" %>
<table>
<% for (int i = 1; i <= Integer.parseInt(request.getParameter("rows")); i++) { %>
  <tr><td><%= i %><td><%= i * i %>
<% } %>
</table>
${param.rows} rows on <%= System.getProperty("java.vm.name") %>
