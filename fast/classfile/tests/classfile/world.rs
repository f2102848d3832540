//! A stand-in for the VM's class loading, and tables of cases that HotSpot judges too.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use scorch_classfile::builder::ClassBuilder;
use scorch_classfile::verify::{self, Classes, Error, Verdict};
use scorch_classfile::{ClassImage, ParseOptions, mutf8};

use crate::jdk;

pub struct World {
    folders: Vec<PathBuf>,
    classes: HashMap<Vec<u8>, ClassImage>,
    current: Option<ClassImage>,
    /// What the latest verification asked for.
    pub requests: Vec<String>,
}

impl World {
    /// `java.base`, and the classes in `folder`.
    pub fn new(folder: Option<&Path>) -> Self {
        let folders = [&**jdk::JAVA_BASE].into_iter().chain(folder).map(PathBuf::from).collect();
        Self { folders, classes: HashMap::new(), current: None, requests: Vec::new() }
    }

    /// Finds a class and its superclasses. The error is the name of a missing one.
    fn find(&mut self, name: &[u8]) -> Result<ClassImage, String> {
        if !self.classes.contains_key(name) {
            let text = mutf8::to_string(name);
            let bytes =
                self.folders.iter().find_map(|folder| fs::read(folder.join(format!("{text}.class"))).ok());
            let options = ParseOptions { trusted: true, ..ParseOptions::default() };
            let image = ClassImage::parse(&bytes.ok_or(text)?, options).unwrap();
            image.super_name().map(|name| self.find(name)).transpose()?;
            self.classes.insert(name.into(), image);
        }
        Ok(self.classes[name].clone())
    }

    pub fn verify(&mut self, image: &ClassImage) -> Result<Verdict, Error<String>> {
        image.super_name().map(|name| self.find(name)).transpose().map_err(Error::Load)?;
        self.current = Some(image.clone());
        self.requests.clear();
        let Some(premises) = verify::prove(image, self)? else { return Ok(Verdict::NeedsOldVerifier) };
        let requests = std::mem::take(&mut self.requests);
        assert_eq!(premises.hold(image, self), Ok(true));
        assert_eq!(self.requests, requests, "checking the premises loads what verifying does");
        Ok(Verdict::Verified)
    }

    /// What becomes of a class file, in the words of `Link.java`; `None` if the old verifier is to say.
    pub fn link(&mut self, bytes: &[u8]) -> Option<Result<ClassImage, String>> {
        let (class, message) =
            match ClassImage::parse(bytes, ParseOptions { newest_major: Some(61), ..Default::default() }) {
                Err(error) => (error.kind.class_name(), error.message),
                Ok(image) => match self.verify(&image) {
                    Ok(Verdict::Verified) => return Some(Ok(image)),
                    Ok(Verdict::NeedsOldVerifier) => return None,
                    Err(Error::Rejected(rejection)) => (rejection.kind.class_name(), rejection.message),
                    Err(Error::Load(name)) => ("java/lang/NoClassDefFoundError", name),
                },
            };
        Some(Err(format!("{}: {}", class.replace('/', "."), message.lines().next().unwrap_or_default())))
    }
}

impl Classes for World {
    type Class = ClassImage;
    type Error = String;

    fn current(&self) -> ClassImage {
        self.current.clone().unwrap()
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassImage, String> {
        self.requests.push(mutf8::to_string(name).into());
        if name == self.current().name() { Ok(self.current()) } else { self.find(name) }
    }

    fn image<'a>(&'a self, class: &'a ClassImage) -> &'a ClassImage {
        class
    }

    fn superclass(&self, class: &ClassImage) -> Option<ClassImage> {
        class.super_name().map(|name| self.classes[name].clone())
    }

    fn is_in_current_package(&self, class: &ClassImage) -> bool {
        let package = |name: &[u8]| name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)].to_vec();
        package(class.name()) == package(self.current().name())
    }
}

/// `ok`, or the class of the error.
pub fn outcome(line: &str) -> &str {
    line.split(':').next().unwrap()
}

/// Class files, each with a part of the line that linking it must give.
#[derive(Default)]
pub struct Cases {
    expected: Vec<(&'static str, String)>,
    classes: Vec<Vec<u8>>,
}

impl Cases {
    #[track_caller]
    pub fn bytes(&mut self, expected: &'static str, bytes: Vec<u8>) {
        self.expected.push((expected, std::panic::Location::caller().to_string()));
        self.classes.push(bytes);
    }

    /// A class named `T`.
    #[track_caller]
    pub fn class<R>(&mut self, expected: &'static str, write: impl FnOnce(&mut ClassBuilder) -> R) {
        let mut class = ClassBuilder::new("T");
        write(&mut class);
        self.bytes(expected, class.build());
    }

    /// Checks each case's message, and that HotSpot accepts it or throws the same class of error.
    pub fn check(self, batch: &str) {
        let mut world = World::new(None);
        let mut faults = String::new();
        let reference = jdk::hotspot(batch, &self.classes, &[]);
        for (((expected, place), bytes), theirs) in self.expected.iter().zip(&self.classes).zip(reference) {
            let ours = world.link(bytes).and_then(Result::err).unwrap_or("ok".into());
            if !ours.contains(expected) || outcome(&ours) != outcome(&theirs) {
                faults +=
                    &format!("{place}\n  expected {expected}\n  ours     {ours}\n  HotSpot  {theirs}\n");
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}
