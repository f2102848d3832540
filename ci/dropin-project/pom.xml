<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>ledger</artifactId>
  <version>1</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-engine</artifactId>
      <version>debian</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
  <build>
    <!-- ci/dropin sets the versions to those that Debian has installed. -->
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>${resources.version}</version></plugin>
      <plugin><artifactId>maven-compiler-plugin</artifactId><version>${compiler.version}</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>${surefire.version}</version></plugin>
      <plugin><artifactId>maven-jar-plugin</artifactId><version>${jar.version}</version></plugin>
    </plugins>
  </build>
</project>
