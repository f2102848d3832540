//! These tests need a JDK 17: that of `JAVA_HOME`, or else that of the `java` on `PATH`.

mod everything;
mod flow;
mod format;
mod image;
mod jdk;
mod library;
mod mutation;
mod null_message;
mod subroutines;
mod verify;
mod world;
