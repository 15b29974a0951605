<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.glovebox</groupId>
    <artifactId>glovebox</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>glovebox-sandboxes</artifactId>
  <description>The life of a sandbox, its commands and its files.</description>

  <dependencies>
    <dependency>
      <groupId>dev.glovebox</groupId>
      <artifactId>glovebox-gateway</artifactId>
    </dependency>
    <dependency>
      <groupId>com.nimbusds</groupId>
      <artifactId>nimbus-jose-jwt</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.glovebox</groupId>
      <artifactId>glovebox-machine</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.glovebox</groupId>
      <artifactId>glovebox-store</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.commons</groupId>
      <artifactId>commons-compress</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
  </dependencies>
</project>
