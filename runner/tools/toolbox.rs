//! One run's tools, with the draft that they change and the evidence that they have delivered.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use futures::future::BoxFuture;
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::citation::{self, CitationForm, Quoted};
use super::context::ArgumentAuthor;
use super::evidence::{Evidence, Excerpt, flag_invented_links};
use super::outside::Reach;
use super::{
    Arguments, CallContext, Offer, TOOLS, Tool, ToolError, ToolFunction, ToolName, ToolOutput,
    Vigil, read,
};
use crate::catalog::NoteId;
use crate::changes::{Draft, Hidden, Placeholders, Plan, Seen, Shown, View};
use crate::documents::Documents;
use crate::gateway::{Gateway, Payer};
use crate::policy::Level;
use crate::providers::{EffortProfile, ModelRef, ToolSpec};
use crate::search::{Observer, Search};
use crate::store::Store;
use crate::vault::VaultPath;

/// What tools use besides the draft.
#[derive(Clone)]
pub(crate) struct Services {
    pub store: Store,
    pub search: Search,
    pub gateway: Gateway,
    pub documents: Documents,
    pub vigil: Vigil,
    /// The model that `draw` uses.
    pub images: Option<ModelRef>,
}

/// How much one tool result may hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ToolLimits {
    /// Results of a search that names no `limit`.
    pub hits: usize,
    /// Bytes in one page of a result. Bytes track tokens across scripts better than characters do.
    pub page: usize,
}

impl From<&EffortProfile> for ToolLimits {
    fn from(profile: &EffortProfile) -> Self {
        Self {
            hits: profile.hits,
            page: profile.page,
        }
    }
}

/// Tools that are known only at run time.
pub(crate) trait ToolSource: Send + Sync {
    /// Those that the model is told of now.
    fn specs(&self) -> Vec<ToolSpec>;
    fn has(&self, name: &str) -> bool;
    fn call<'a>(
        &'a self,
        toolbox: &'a mut Toolbox,
        name: &'a str,
        arguments: Value,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>>;
}

/// What a parked or interrupted run needs to go on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub plan: Plan,
    evidence: Evidence,
    notices: Vec<String>,
    calls_made: u32,
    #[serde(default)]
    hidden: Hidden,
    #[serde(default)]
    placeholders: Placeholders,
    #[serde(default)]
    seen: Seen,
    #[serde(default)]
    quoted: Quoted,
    #[serde(default)]
    unattached: BTreeSet<NoteId>,
    #[serde(default)]
    has_changed_outside: bool,
    #[serde(default)]
    request: Option<String>,
}

/// Offers a run its tools, and carries out their calls.
pub(crate) struct Toolbox {
    pub(super) services: Services,
    pub(super) payer: Payer,
    pub limits: ToolLimits,
    pub(super) now: ZonedDateTime,
    pub(super) author: ArgumentAuthor,
    draft: Draft,
    /// The job's `allowed-tools`, if it has any.
    pub(super) named: Option<Vec<ToolName>>,
    /// What the job's template may call besides, as it may any tool that reads the vault.
    pub template_tools: Vec<&'static Tool>,
    /// The one note that the run is about, where it lies on disk.
    pub about: Option<VaultPath>,
    /// The request in that note that is being answered, as it is written there.
    pub request: Option<String>,
    sources: Vec<Arc<dyn ToolSource>>,
    pub(super) evidence: Evidence,
    pub(super) quoted: Quoted,
    /// The run's notes that could not be put into its prompt.
    pub unattached: BTreeSet<NoteId>,
    notices: Vec<String>,
    pub(super) reach: Reach,
    /// The time that the queries in notes have taken.
    pub(super) query_micros: Arc<AtomicU64>,
}

impl Toolbox {
    /// `offered` is the job's `allowed-tools`; `None` means the vault tools.
    pub(crate) fn new(
        services: Services,
        payer: Payer,
        draft: Draft,
        offered: Option<Vec<ToolName>>,
        limits: ToolLimits,
        context: CallContext,
    ) -> Self {
        Self {
            services,
            payer,
            limits,
            now: context.now,
            author: ArgumentAuthor::Audience,
            draft: draft.for_audience(context.audience),
            named: offered,
            template_tools: Vec::new(),
            about: None,
            request: None,
            sources: Vec::new(),
            evidence: Evidence::default(),
            quoted: Quoted::default(),
            unattached: BTreeSet::new(),
            notices: Vec::new(),
            reach: Reach::default(),
            query_micros: Arc::default(),
        }
    }

    pub(crate) fn vigil(&self) -> &Vigil {
        &self.services.vigil
    }

    pub(crate) fn add_source(&mut self, source: Arc<dyn ToolSource>) {
        self.sources.push(source);
    }

    /// Has searches embed all that is missing, and tell `observer` of it.
    pub(crate) fn observe_embedding(&mut self, observer: Arc<dyn Observer>) {
        self.services.search = self.services.search.clone().observed_by(observer);
    }

    fn offers(&self, tool: &Tool) -> bool {
        let is_wanted = match &self.named {
            Some(names) => names.contains(&ToolName::BuiltIn(tool.name)),
            None => tool.offer.is_default(),
        };
        (is_wanted || self.needs(tool)) && self.level_allows(tool)
    }

    fn level_allows(&self, tool: &Tool) -> bool {
        !tool.offer.writes() || self.view().policy().level() != Level::ReadOnly
    }

    fn may_call(&self, tool: &Tool) -> bool {
        let is_named = self.template_tools.iter().any(|own| own.name == tool.name);
        let is_for_template =
            is_named || tool.offer == Offer::Reading || tool.name == super::events::TOOL.name;
        self.offers(tool)
            || (self.is_templates_call() && is_for_template && self.level_allows(tool))
    }

    /// Whether the model has a tool that changes notes.
    pub(crate) fn offers_writing(&self) -> bool {
        TOOLS
            .iter()
            .any(|tool| tool.offer.writes() && self.offers(tool))
    }

    pub(super) fn can_write(&self) -> bool {
        self.offers_writing() || self.template_tools.iter().any(|tool| tool.offer.writes())
    }

    /// The tools to tell the model of.
    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        let built_in = TOOLS
            .iter()
            .filter(|tool| self.offers(tool))
            .map(|tool| self.spec_of(tool));
        built_in
            .chain(self.sources.iter().flat_map(|source| source.specs()))
            .collect()
    }

    pub(crate) async fn call(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let output = self.dispatch(name, arguments).await?;
        self.quote(&output.text);
        Ok(output)
    }

    async fn dispatch(&mut self, name: &str, arguments: Value) -> Result<ToolOutput, ToolError> {
        if let Some(source) = self.sources.iter().find(|source| source.has(name)).cloned() {
            return source.call(self, name, arguments).await;
        }
        let Some(tool) = Tool::named(name).filter(|tool| self.may_call(tool)) else {
            let names: Vec<String> = self.specs().into_iter().map(|spec| spec.name).collect();
            let available = if names.is_empty() {
                "none".to_owned()
            } else {
                names.join(", ")
            };
            return Err(ToolError::NotOffered {
                name: name.to_owned(),
                available,
            });
        };
        let arguments = Arguments::check(tool.name, tool.parameters, arguments)?;
        let is_outside = tool.offer == Offer::WhenNamed;
        // A template has a thread of its own, and copying its draft for each change would be slow.
        if is_outside || (tool.offer.writes() && self.author == ArgumentAuthor::Template) {
            return self.run(tool, arguments).await;
        }
        self.off_thread(tool.offer.writes(), move |toolbox| {
            Box::pin(toolbox.run(tool, arguments))
        })
        .await
    }

    async fn run(&mut self, tool: &Tool, arguments: Arguments) -> Result<ToolOutput, ToolError> {
        self.vigil().inform(&self.view());
        let output = match tool.run {
            ToolFunction::Blocking(run) => run(self, arguments),
            ToolFunction::Async(run) => run(self, arguments).await,
        }?;
        if tool.offer == Offer::Reading {
            self.see_result(tool, &output);
        }
        Ok(output)
    }

    /// A call whose result is not cut into pages: a template cannot be told that there is more.
    pub(crate) async fn call_unpaged(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ToolError> {
        let page = std::mem::replace(&mut self.limits.page, usize::MAX);
        self.author = ArgumentAuthor::Template;
        let output = self.call(name, arguments).await;
        (self.limits.page, self.author) = (page, ArgumentAuthor::Audience);
        self.draft.catch_up();
        output
    }

    /// A file for the prompt, as `read` gives it but whole, whether or not `read` is offered.
    pub(crate) async fn attach(&mut self, path: &VaultPath) -> Result<ToolOutput, ToolError> {
        let path = path.clone();
        self.off_thread(false, |toolbox| {
            Box::pin(async move {
                toolbox.vigil().inform(&toolbox.view());
                toolbox.see(&path, Shown::Whole);
                let output = read::attach(toolbox, &path).await?;
                toolbox.quote(&output.text);
                Ok(output)
            })
        })
        .await
    }

    pub(crate) fn draft(&self) -> &Draft {
        &self.draft
    }

    pub(crate) fn draft_mut(&mut self) -> &mut Draft {
        &mut self.draft
    }

    pub(super) fn view(&self) -> View {
        self.draft.view()
    }

    /// What the owner should hear of this run's tools, such as a search that fell back to keywords.
    pub(crate) fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Keeps `notice` in place of any earlier one that opens with the same words. Returns whether it is news.
    pub(crate) fn notify(&mut self, notice: &str) -> bool {
        let before = self.notices.len();
        self.notices
            .retain(|earlier| earlier.split(':').next() != notice.split(':').next());
        self.notices.push(notice.to_owned());
        self.notices.len() > before
    }

    /// A toolbox for one read-only call, whose excerpts are numbered from `E1` until it is absorbed.
    pub(super) fn fork(&self) -> Self {
        Self {
            services: self.services.clone(),
            payer: self.payer.clone(),
            limits: self.limits,
            now: self.now.clone(),
            author: self.author,
            draft: self.draft.fork(),
            named: self.named.clone(),
            template_tools: self.template_tools.clone(),
            about: self.about.clone(),
            request: None,
            sources: self.sources.clone(),
            evidence: Evidence::default(),
            quoted: Quoted::default(),
            unattached: BTreeSet::new(),
            notices: self.notices.clone(),
            query_micros: self.query_micros.clone(),
            reach: Reach {
                held: Vec::new(),
                ..self.reach.clone()
            },
        }
    }

    /// A copy for one call, to be [taken back](Self::take_back). It has the evidence meanwhile, since
    /// a run that gives up on a call cites nothing more.
    pub(super) fn lend(&mut self, writes: bool) -> Self {
        let mut copy = self.fork();
        copy.evidence = std::mem::take(&mut self.evidence);
        copy.quoted = std::mem::take(&mut self.quoted);
        if writes {
            copy.draft = self.draft.clone();
        }
        copy
    }

    pub(super) fn take_back(&mut self, copy: Self, writes: bool) {
        (self.evidence, self.quoted, self.notices) = (copy.evidence, copy.quoted, copy.notices);
        if writes {
            self.draft = copy.draft;
        }
    }

    /// Takes over what a fork delivered and noticed, and gives its excerpts' new ids.
    pub(super) fn absorb(&mut self, fork: Self) -> Vec<String> {
        for notice in &fork.notices {
            self.notify(notice);
        }
        self.reach.held.extend(fork.reach.held);
        self.quoted.absorb(fork.quoted);
        self.evidence.absorb(fork.evidence)
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            plan: self.draft.plan(),
            evidence: self.evidence.clone(),
            calls_made: self.reach.made,
            request: self.request.clone(),
            has_changed_outside: self.reach.has_changed,
            hidden: Hidden::in_view(&self.view()),
            placeholders: self.view().placeholders(),
            notices: self.notices.clone(),
            seen: self.draft.seen().clone(),
            quoted: self.quoted.clone(),
            unattached: self.unattached.clone(),
        }
    }

    pub(crate) fn restore(&mut self, checkpoint: Checkpoint) -> Result<(), ToolError> {
        // Going on would send the whole conversation again.
        if !checkpoint.hidden.still_holds(&self.view()) {
            return Err(ToolError::failed(
                "notes that it may have seen are private now",
            ));
        }
        let draft = self.draft.restored(&checkpoint.plan)?;
        self.draft = draft.for_audience(self.audience());
        *self.draft.seen() = checkpoint.seen;
        self.quoted = checkpoint.quoted;
        self.request = checkpoint.request;
        self.unattached = checkpoint.unattached;
        self.view().recall(checkpoint.placeholders);
        self.evidence = checkpoint.evidence;
        self.notices = checkpoint.notices;
        self.reach.made = checkpoint.calls_made;
        self.reach.has_changed = checkpoint.has_changed_outside;
        Ok(())
    }

    /// Records that part of a file is being shown, and returns the id to cite it by.
    pub(super) fn deliver(&mut self, excerpt: Excerpt) -> String {
        self.evidence.add(excerpt)
    }

    /// `answer` with its citations turned into links, and those that cannot be trusted flagged.
    pub(crate) fn cite(&self, answer: &str) -> String {
        self.link_citations(&flag_invented_links(answer, &self.view()), true)
    }

    /// The same for text on its way into a note, where what is not one of our ids stays as it is.
    pub(super) fn cite_in_note(&self, text: &str) -> String {
        if self.is_models_call() {
            self.link_citations(text, false)
        } else {
            text.to_owned()
        }
    }

    /// The ids that `text` cites, and that no tool has delivered.
    pub(super) fn undelivered_in(&self, text: &str) -> BTreeSet<usize> {
        let mut unknown = BTreeSet::new();
        citation::replace(text, &self.quoted, |numbers, form| {
            let cited = numbers.iter().filter(|_| form == CitationForm::Plain);
            unknown.extend(cited.filter(|&&number| self.evidence.get(number).is_none()));
            None
        });
        unknown
    }

    fn link_citations(&self, text: &str, flag_unknown: bool) -> String {
        let view = self.view();
        citation::replace(text, &self.quoted, |numbers, form| {
            let all_known = numbers
                .iter()
                .all(|&number| self.evidence.get(number).is_some());
            let cite = |&number: &usize| match self.evidence.get(number) {
                Some(excerpt) => excerpt.citation(&view),
                None => format!("(unverified citation: E{number} was never delivered)"),
            };
            (all_known || (flag_unknown && form == CitationForm::Plain))
                .then(|| numbers.iter().map(cite).collect::<Vec<_>>().join(" "))
        })
    }
}
