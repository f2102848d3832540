<%@ page session="false" contentType="text/html;charset=UTF-8" import="shop.Basket" %>
<% java.util.List<Basket.Line> lines = Basket.fill(Integer.parseInt(request.getParameter("lines"))); %>
<% for (Basket.Line line : lines) { %><li><%= line %><% } %>
<p>${param.lines} lines cost <%= Basket.total(lines) %> in release RELEASE.
