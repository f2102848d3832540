<project name="ledger" default="all">
  <path id="tests">
    <pathelement location="target/classes"/>
    <fileset dir="/usr/share/java" includes="junit4.jar hamcrest.jar"/>
  </path>
  <target name="all">
    <mkdir dir="target/classes"/>
    <javac srcdir="src/main/java:src/junit4/java" destdir="target/classes" classpathref="tests" includeantruntime="false"/>
    <junit fork="true" haltonfailure="true" printsummary="withOutAndErr">
      <classpath refid="tests"/>
      <test name="ledger.TransferTest"/>
    </junit>
    <jar destfile="target/ledger.jar" basedir="target/classes">
      <manifest><attribute name="Main-Class" value="ledger.Ledger"/></manifest>
    </jar>
    <java jar="target/ledger.jar" fork="true" failonerror="true"/>
  </target>
</project>
