//! One run of the optimizer, whose oracle is at the other end of a connection.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Instant;

use abi::ClassId;
use abi::question::{Answer, Question, Relay, Session};
use parking_lot::Mutex;
use policy::recompilation::RemoteInfo;
use policy::{Decision, LogSink, Policy};

use super::Event;
use super::conversation::Conversation;
use crate::Renumbering;
use crate::channel::breach;
use crate::message::{Delivery, MAX_ANSWERS, Order, Reply, Used};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl LogSink for Log {
    fn write_line(&self, line: &str) {
        self.0.lock().push(line.to_owned());
    }
}

struct Client<'a, 'b, S> {
    conversation: &'a mut Conversation<'b, S>,
    /// With the client's ids, and their places among all that it has sent.
    answers: HashMap<Question, (u32, Answer)>,
    received: u32,
    subtypes: HashSet<(ClassId, ClassId)>,
    used: Vec<Used>,
    ids: Renumbering,
}

impl<S: Read + Write> Client<'_, '_, S> {
    fn receive(&mut self) -> io::Result<()> {
        let answers = self.conversation.receive_answers(&mut self.subtypes)?;
        if self.received as usize + answers.len() > MAX_ANSWERS {
            return Err(breach(format!("a compilation has more than {MAX_ANSWERS} answers")));
        }
        for (question, answer) in answers {
            self.answers.insert(question, (self.received, answer));
            self.received += 1;
        }
        Ok(())
    }

    /// Each question comes once.
    fn ask(&mut self, mut question: Question) -> io::Result<Answer> {
        self.ids.restore(&mut question);
        if let Question::IsSubtype { sub, sup } = question {
            self.used.push(Used::IsSubtype(sub, sup));
            return Ok(Answer::IsSubtype(self.subtypes.contains(&(sub, sup))));
        }
        if !self.answers.contains_key(&question) {
            self.conversation.channel.send(&Reply::Ask(question.clone()))?;
            self.receive()?;
        }
        let (place, mut answer) =
            self.answers.remove(&question).ok_or_else(|| breach("a question got no answer"))?;
        self.used.push(Used::Answer(place));
        self.ids.renumber(&mut answer);
        Ok(answer)
    }
}

/// An error ends the connection. A compilation that fails does not.
pub fn compile<S: Read + Write>(conversation: &mut Conversation<'_, S>, order: &Order) -> io::Result<Reply> {
    let (server, started) = (conversation.server, Instant::now());
    let mut client = Client {
        conversation,
        answers: HashMap::new(),
        received: 0,
        subtypes: HashSet::new(),
        used: Vec::new(),
        ids: Renumbering::new(),
    };
    client.receive()?;

    let (mut settings, log) = (order.settings.clone(), Log::default());
    // It would print here, and not where it was asked for.
    settings.diagnostics.trace.clear();
    let policy = if order.is_logging {
        Policy::logging(settings, Box::new(log.clone()))
    } else {
        Policy::new(settings)
    };
    // The client's log has its settings already.
    log.0.lock().clear();

    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        let request = request_of(order, &policy)?;
        // An oracle cannot fail, so the only way out of the compiler is to unwind.
        let mut relay = Relay(|question| {
            client.ask(question).unwrap_or_else(|error| panic::resume_unwind(Box::new(error)))
        });
        let compiled = (server.compiler)(order.target, &mut Session::new(&mut relay), &policy, &request);
        Ok((request, compiled.map_err(|error| error.to_string())?))
    }));
    let outcome = match outcome.map_err(|cause| cause.downcast::<io::Error>()) {
        Ok(outcome) => outcome,
        Err(Ok(broken)) => return Err(*broken),
        Err(Err(_)) => Err("the compiler panicked".to_owned()),
    };
    let size = outcome.as_ref().map(|(_, compiled)| compiled.body.code.bytes.len()).map_err(String::as_str);
    (server.report)(Event::Compiled { order, outcome: size, time: started.elapsed() });
    Ok(outcome.map_or_else(Reply::Failed, |(request, compiled)| {
        let log = std::mem::take(&mut *log.0.lock());
        Reply::Compiled(Box::new(Delivery { request, compiled, used: client.used, log }))
    }))
}

/// R37: the server has no record of any method, and goes by the client's copy.
fn request_of(order: &Order, policy: &Policy) -> Result<optimizer::Request, String> {
    let info = RemoteInfo { method: order.method_info.clone(), body: order.body_info.clone() };
    let (method, _) = policy.decide(&order.subject, &info).map_err(|refusal| format!("{refusal:?}"))?;
    let freedom = method.losses.decide(&policy.settings);
    Ok(optimizer::Request {
        level: method.next_level,
        profiling: order.request.profiling && !method.profiling_disabled,
        may_speculate: freedom.may_speculate,
        may_assume: freedom.may_assume,
        ..order.request
    })
}
