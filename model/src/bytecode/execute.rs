//! One case per instruction (JVMS 6.5).

use super::Value::{self, Double, Float, Int, Long, Null, Object, Padding};
use super::class::{Class, Constant, Member, Reader};
use super::{Machine, Thrown, arithmetic};

/// Slots: a long or a double is followed by padding.
#[derive(Default)]
struct Stack(Vec<Value>);

impl Stack {
    fn push(&mut self, value: Value) {
        self.0.push(value);
        if matches!(value, Long(_) | Double(_)) {
            self.0.push(Padding);
        }
    }

    fn pop(&mut self) -> Value {
        match self.0.pop().expect("the code is verified") {
            Padding => self.pop(),
            value => value,
        }
    }

    fn pop_int(&mut self) -> i32 {
        if let Int(int) = self.pop() { int } else { panic!("the operand is no int") }
    }

    /// The last `N` values, in the order in which they were pushed.
    fn pop_many<const N: usize>(&mut self) -> [Value; N] {
        let mut values = [(); N].map(|()| self.pop());
        values.reverse();
        values
    }

    /// Copies the top `count` slots to below the `skipped` that lie under them.
    fn duplicate(&mut self, count: usize, skipped: usize) {
        let copied = self.0[self.0.len() - count..].to_vec();
        let place = self.0.len() - count - skipped;
        self.0.splice(place..place, copied);
    }
}

struct Frame<'a> {
    class: &'a Class,
    code: &'a [u8],
    locals: Vec<Value>,
    stack: Stack,
    pc: usize,
}

enum Next {
    At(usize),
    Return(Option<Value>),
}

fn parameter_count(descriptor: &str) -> usize {
    let (mut rest, mut count) = (&descriptor[1..], 0);
    while !rest.starts_with(')') {
        rest = rest.trim_start_matches('[');
        rest =
            if rest.starts_with('L') { rest.split_once(';').expect("the name ends").1 } else { &rest[1..] };
        count += 1;
    }
    count
}

impl<'a> Machine<'a> {
    pub(super) fn execute(
        &mut self,
        class: &'a Class,
        method: &'a Member,
        arguments: &[Value],
    ) -> Result<Option<Value>, Thrown> {
        let mut locals = Stack::default();
        arguments.iter().for_each(|&argument| locals.push(argument));
        locals.0.resize(method.locals, Padding);
        let mut frame = Frame { class, code: &method.code, locals: locals.0, stack: Stack::default(), pc: 0 };
        loop {
            frame.pc = match self.step(&mut frame) {
                Ok(Next::At(pc)) => pc,
                Ok(Next::Return(result)) => {
                    let letter =
                        method.descriptor.split_once(')').expect("a method's descriptor").1.as_bytes()[0];
                    return Ok(result.map(|result| arithmetic::convert(result, letter)));
                }
                Err(Thrown(exception)) => {
                    let handler = method.handlers.iter().find(|handler| {
                        (handler.start..handler.end).contains(&frame.pc)
                            && (handler.class == 0
                                || self.is_subtype(&self.heap[exception].class, class.text(handler.class)))
                    });
                    frame.stack = Stack(vec![Object(exception)]);
                    handler.ok_or(Thrown(exception))?.target
                }
            }
        }
    }

    /// Pops an array and an index, and checks them.
    fn element(&mut self, stack: &mut Stack) -> Result<(usize, usize), Thrown> {
        let (index, array) = (stack.pop_int(), self.dereference(stack.pop())?);
        match usize::try_from(index) {
            Ok(index) if index < self.heap[array].elements.len() => Ok((array, index)),
            _ => Err(self.exception("ArrayIndexOutOfBounds")),
        }
    }

    /// `invokevirtual` to `invokeinterface`.
    fn call_from(
        &mut self,
        stack: &mut Stack,
        opcode: usize,
        [named, name, descriptor]: [&str; 3],
    ) -> Result<(), Thrown> {
        let count = parameter_count(descriptor) + usize::from(opcode != 0xb8);
        let mut arguments: Vec<_> = (0..count).map(|_| stack.pop()).collect();
        arguments.reverse();
        let receiver = (opcode != 0xb8).then(|| self.dereference(arguments[0])).transpose()?;
        if opcode == 0xb9 && !self.is_instance(arguments[0], named) {
            return Err(Thrown(self.allocate("java/lang/IncompatibleClassChangeError")));
        }
        let start = receiver
            .filter(|_| opcode != 0xb7)
            .map_or(named, |receiver| &self.heap[receiver].class)
            .to_owned();
        self.invoke(&start, name, descriptor, &arguments)?.into_iter().for_each(|result| stack.push(result));
        Ok(())
    }

    fn step(&mut self, frame: &mut Frame<'a>) -> Result<Next, Thrown> {
        let Frame { class, code, ref mut locals, ref mut stack, pc } = *frame;
        let operands = &mut Reader(&code[pc..]);
        // `wide` doubles the size of the next instruction's operands.
        let (opcode, size) = match operands.unsigned(1) {
            0xc4 => (operands.unsigned(1), 2),
            opcode => (opcode, 1),
        };
        let jump = |offset: i64| Ok(Next::At((pc as i64 + offset) as usize));
        match opcode {
            // nop, constants, ldc
            0x00 => {}
            0x01 => stack.push(Null),
            0x02..=0x08 => stack.push(Int(opcode as i32 - 0x03)),
            0x09..=0x0a => stack.push(Long(opcode as i64 - 0x09)),
            0x0b..=0x0d => stack.push(Float((opcode - 0x0b) as f32)),
            0x0e..=0x0f => stack.push(Double((opcode - 0x0e) as f64)),
            0x10..=0x11 => stack.push(Int(operands.signed(opcode - 0x0f) as i32)),
            0x12..=0x14 => {
                let index = operands.unsigned(if opcode == 0x12 { 1 } else { 2 });
                if let Constant::Number(number) = class.constants[index] {
                    stack.push(number);
                } else {
                    stack.push(self.constant(class.text(index)));
                }
            }
            // loads, stores, iinc
            0x15..=0x19 => stack.push(locals[operands.unsigned(size)]),
            0x1a..=0x2d => stack.push(locals[(opcode - 0x1a) % 4]),
            0x36..=0x3a => locals[operands.unsigned(size)] = stack.pop(),
            0x3b..=0x4e => locals[(opcode - 0x3b) % 4] = stack.pop(),
            0x84 => {
                let (local, delta) = (operands.unsigned(size), Int(operands.signed(size) as i32));
                locals[local] = arithmetic::binary(0x60, locals[local], delta).expect("a sum exists");
            }
            // iaload to saload
            0x2e..=0x35 => {
                let (array, index) = self.element(stack)?;
                stack.push(self.heap[array].elements[index]);
            }
            // iastore to sastore
            0x4f..=0x56 => {
                let value = stack.pop();
                let (array, index) = self.element(stack)?;
                self.store_element(array, index, value)?;
            }
            // pop, pop2, dup to dup2_x2, swap
            0x57..=0x58 => stack.0.truncate(stack.0.len() - (opcode - 0x56)),
            0x59..=0x5e => stack.duplicate(1 + (opcode - 0x59) / 3, (opcode - 0x59) % 3),
            0x5f => stack.pop_many::<2>().into_iter().rev().for_each(|value| stack.push(value)),
            // arithmetic, negation, conversion, comparison
            0x60..=0x73 | 0x78..=0x83 => {
                let [a, b] = stack.pop_many();
                stack.push(arithmetic::binary(opcode, a, b).ok_or_else(|| self.exception("Arithmetic"))?);
            }
            0x74..=0x77 => {
                let value = stack.pop();
                stack.push(arithmetic::negate(value));
            }
            0x85..=0x93 => {
                let value = stack.pop();
                stack.push(arithmetic::convert(value, b"JFDIFDIJDIJFBCS"[opcode - 0x85]));
            }
            0x94..=0x98 => {
                let [a, b] = stack.pop_many();
                stack.push(arithmetic::compare(opcode, a, b));
            }
            // ifeq to if_icmple
            0x99..=0xa4 => {
                let b = if opcode >= 0x9f { stack.pop_int() } else { 0 };
                let (a, offset) = (stack.pop_int(), operands.signed(2));
                if [a == b, a != b, a < b, a >= b, a > b, a <= b][(opcode - 0x99) % 6] {
                    return jump(offset);
                }
            }
            // if_acmpeq, if_acmpne, ifnull, ifnonnull
            0xa5 | 0xa6 | 0xc6 | 0xc7 => {
                let (b, offset) = (if opcode < 0xc6 { stack.pop() } else { Null }, operands.signed(2));
                if (stack.pop() == b) == matches!(opcode, 0xa5 | 0xc6) {
                    return jump(offset);
                }
            }
            // goto, goto_w, tableswitch, lookupswitch
            0xa7 => return jump(operands.signed(2)),
            0xc8 => return jump(operands.signed(4)),
            0xaa | 0xab => {
                operands.take(3 - pc % 4);
                let (key, default, first) =
                    (i64::from(stack.pop_int()), operands.signed(4), operands.signed(4));
                let cases: Vec<_> = match opcode {
                    0xaa => (first..=operands.signed(4)).map(|case| (case, operands.signed(4))).collect(),
                    _ => (0..first).map(|_| (operands.signed(4), operands.signed(4))).collect(),
                };
                return jump(cases.iter().find(|case| case.0 == key).map_or(default, |case| case.1));
            }
            // returns
            0xac..=0xb0 => return Ok(Next::Return(Some(stack.pop()))),
            0xb1 => return Ok(Next::Return(None)),
            // getstatic, putstatic, getfield, putfield
            0xb2..=0xb5 => {
                let [holder, name, descriptor] = class.reference(operands.unsigned(2));
                let stored = matches!(opcode, 0xb3 | 0xb5).then(|| stack.pop());
                let field = if opcode <= 0xb3 {
                    self.statics.entry([holder, name]).or_insert(Value::zero(descriptor))
                } else {
                    let object = self.dereference(stack.pop())?;
                    self.heap[object].fields.entry(name.into()).or_insert(Value::zero(descriptor))
                };
                match stored {
                    Some(value) => *field = arithmetic::convert(value, descriptor.as_bytes()[0]),
                    None => stack.push(*field),
                }
            }
            // invokevirtual, invokespecial, invokestatic, invokeinterface, invokedynamic
            0xb6..=0xba => {
                let index = operands.unsigned(2);
                operands.take(if opcode < 0xb9 { 0 } else { 2 });
                let (opcode, method) = if opcode == 0xba { class.binding(index) } else { (opcode, index) };
                self.call_from(stack, opcode, class.reference(method))?;
            }
            // new, newarray, anewarray, multianewarray, arraylength
            0xbb => stack.push(Object(self.allocate(class.text(operands.unsigned(2))))),
            0xbc | 0xbd => {
                let element = match opcode {
                    0xbc => ["Z", "C", "F", "D", "B", "S", "I", "J"][operands.unsigned(1) - 4].into(),
                    _ => match class.text(operands.unsigned(2)) {
                        array if array.starts_with('[') => array.into(),
                        name => format!("L{name};"),
                    },
                };
                let length = stack.pop_int();
                stack.push(self.new_array(&format!("[{element}"), &[length])?);
            }
            0xc5 => {
                let descriptor = class.text(operands.unsigned(2));
                let mut lengths: Vec<_> = (0..operands.unsigned(1)).map(|_| stack.pop_int()).collect();
                lengths.reverse();
                stack.push(self.new_array(descriptor, &lengths)?);
            }
            0xbe => {
                let array = self.dereference(stack.pop())?;
                stack.push(Int(self.heap[array].elements.len() as i32));
            }
            // athrow
            0xbf => return Err(Thrown(self.dereference(stack.pop())?)),
            // checkcast, instanceof
            0xc0 | 0xc1 => {
                let (value, wanted) = (stack.pop(), class.text(operands.unsigned(2)));
                stack.push(if opcode == 0xc0 {
                    self.cast(value, wanted)?
                } else {
                    Int(self.is_instance(value, wanted).into())
                });
            }
            // monitorenter and monitorexit, which are balanced and have no other thread to keep out
            0xc2 | 0xc3 => _ = self.dereference(stack.pop())?,
            _ => panic!("the model has no instruction {opcode:#x}"),
        }
        Ok(Next::At(code.len() - operands.0.len()))
    }
}
