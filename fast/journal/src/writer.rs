//! Writing events. A class or a method is written once, before the first event that names it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use abi::Target;
use classfile::ClassImage;
use parking_lot::Mutex;
use policy::{LogSink, Policy};
use remote::message::SlimAnswer;
use rustc_hash::FxHashMap;

use crate::recording::Packed;
use crate::{Blob, BodyName, Code, Event, JavaMethod, Legend, Line, MethodNumber, Origin, Recording};

pub struct Journal {
    sink: Box<dyn LogSink>,
    started: Instant,
    images: Mutex<FxHashMap<ClassImage, u32>>,
    methods: Mutex<FxHashMap<JavaMethod, MethodNumber>>,
}

impl Journal {
    /// The sink has had the settings.
    pub fn new(sink: Box<dyn LogSink>, program: &str, target: Target) -> Self {
        let journal =
            Self { sink, started: Instant::now(), images: Mutex::default(), methods: Mutex::default() };
        journal.write(Event::Start { program: program.to_owned(), build: crate::BUILD.to_owned(), target });
        journal
    }

    pub fn write(&self, event: Event) {
        let line = Line { event, at: self.started.elapsed().as_micros() as u64 };
        self.sink.write_line(&serde_json::to_string(&line).expect("events are plain data"));
    }

    fn image(&self, image: &ClassImage) -> u32 {
        let mut images = self.images.lock();
        let next = images.len() as u32;
        *images.entry(image.clone()).or_insert_with(|| {
            self.write(Event::Image(Blob::new(image.as_bytes())));
            next
        })
    }

    pub fn method(&self, method: JavaMethod) -> MethodNumber {
        let mut methods = self.methods.lock();
        let next = methods.len() as u32;
        *methods.entry(method).or_insert_with_key(|method| {
            let JavaMethod { class, name, descriptor, declaration } = method.clone();
            let (image, index) =
                declaration.map_or((u32::MAX, 0), |(image, index)| (self.image(&image), index));
            self.write(Event::Method { class, name, descriptor, image, index });
            next
        })
    }

    /// Writes the classes and methods that it names, and gives it as an event holds it.
    pub fn code(&self, Code { legend: Legend { classes, methods, objects }, origin }: Code) -> Blob {
        let methods = methods.into_iter().map(|method| self.method(Arc::unwrap_or_clone(method))).collect();
        let slim = |answer| SlimAnswer::new(&answer, |image| Ok::<_, Infallible>(self.image(image))).ok();
        let origin = origin.map_answers(slim).expect("every image gets a number");
        Blob::new(&cache::encode(&Packed { classes, methods, objects, origin }))
    }
}

#[derive(Clone, Default)]
struct Text(Arc<Mutex<String>>);

impl LogSink for Text {
    fn write_line(&self, line: &str) {
        self.0.lock().extend([line, "\n"]);
    }
}

/// The contents of a file for `scorch-tool replay`.
pub fn replay_file(program: &str, legend: Legend, recording: Recording) -> Vec<u8> {
    let text = Text::default();
    Policy::logging(recording.settings.clone(), Box::new(text.clone()));
    let journal = Journal::new(Box::new(text.clone()), program, recording.target);
    let method = journal.method(JavaMethod::clone(&legend.methods[0]));
    let body = BodyName { method, level: recording.request.level, loop_entry: recording.request.loop_entry };
    let code = journal.code(Code { legend, origin: Origin::Compiler(Box::new(recording)) });
    journal.write(Event::Code { body, code });
    journal.write(Event::End);
    std::mem::take(&mut *text.0.lock()).into_bytes()
}
