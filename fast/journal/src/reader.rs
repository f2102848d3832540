//! The classes and methods of a log that is being read.

use std::sync::Arc;

use classfile::{ClassImage, descriptor};

use crate::recording::Packed;
use crate::{Blob, Code, JavaMethod, Legend};

#[derive(Default)]
pub struct Catalog {
    /// It stops at the first that cannot be read, since the others go by their places.
    images: Vec<ClassImage>,
    pub lacks_images: bool,
    /// By [`MethodNumber`](crate::MethodNumber).
    pub methods: Vec<Arc<JavaMethod>>,
}

impl Catalog {
    pub fn add_image(&mut self, image: &Blob) {
        match image.open().and_then(ClassImage::from_bytes) {
            Some(image) if !self.lacks_images => self.images.push(image),
            _ => self.lacks_images = true,
        }
    }

    /// `None` if no method can have this descriptor.
    pub fn add_method(
        &mut self,
        [class, name, descriptor]: [String; 3],
        image: u32,
        index: u16,
    ) -> Option<()> {
        descriptor::is_method_descriptor(descriptor.as_bytes()).then_some(())?;
        let image = self.images.get(image as usize).filter(|image| index < image.method_count());
        let declaration = image.map(|image| (image.clone(), index));
        self.methods.push(Arc::new(JavaMethod { class, name, descriptor, declaration }));
        Some(())
    }

    pub fn code(&self, code: &Blob) -> Result<Code, String> {
        let bytes = code.open().ok_or("its record is damaged")?;
        let Packed { classes, methods, objects, origin } =
            cache::decode(&bytes).ok_or("its record is of another version of Scorch")?;
        let methods = methods.iter().map(|&number| self.methods.get(number as usize).cloned());
        let methods: Option<Vec<_>> = methods.collect();
        let parts = methods.zip(origin.map_answers(|answer| answer.fill(&self.images)));
        let (methods, origin) = parts.ok_or("a class that it needs is damaged or missing")?;
        Ok(Code { legend: Legend { classes, methods, objects }, origin })
    }
}
