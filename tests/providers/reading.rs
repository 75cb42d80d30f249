//! What a weak model writes becomes an answer, calls, or "try again", and never markup in a note.

use proptest::prelude::*;
use serde_json::{Value, json};
use vaultrun::providers::{
    Message, Reply, Request, Stop, ToolCall, ToolResult, ToolSpec, interpret,
};

use super::rig::{FORMATS, answering, local, model, read_tool, reply_body};
use crate::support::{Response, Sandbox, ScriptedModel, Server, Turn, assert_has, seeded};

const READ_A: &[&str] = &[
    r#"{"name": "read", "arguments": {"path": "A.md"}}"#,
    r#"{"name": "read", "parameters": {"path": "A.md"}}"#,
    r#"{"type":"function","function":{"name":"read","arguments":"{\"path\":\"A.md\"}"}}"#,
    r#"{"tool_calls": [{"function": {"name": "read", "arguments": {"path": "A.md"}}}]}"#,
    r#"[{"tool": "read", "args": {"path": "A.md"}}]"#,
    r#"{"tool": "read", "path": "A.md"}"#,
    r#"{"read": {"path": "A.md"}}"#,
    "{'name': 'read', 'arguments': {'path': 'A.md',},}",
    "```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n```",
    "I'll look first.\n```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n```\nThat gives the text.",
    "Ich lese die Notiz: {\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}",
    "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n</tool_call>",
    "Looking.<tool_call>[{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}]",
    "```xml\n<tool_call>{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}</tool_call>\n```",
    "<tool_call>{\"name\":\"read\",\"arguments\":{\"path\":\"A.md\"}}</tool_call>\n<tool_response>Made up.</tool_response>It says so.",
    "<tool_call>\n<function=read>\n<parameter=path>\nA.md\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>A.md</arg_value>\n</tool_call>",
    "<function=read>{\"path\": \"A.md\"}</function>",
    "<minimax:tool_call><invoke name=\"read\"><parameter name=\"path\">A.md</parameter></invoke></minimax:tool_call>",
    "[TOOL_CALLS] [{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}]</s>",
    "[TOOL_CALLS]read[ARGS]{\"path\": \"A.md\"}",
    "[TOOL_CALLS]read[CALL_ID]a1b2c3d4e[ARGS]{\"path\": \"A.md\"}",
    "[TOOL_REQUEST]{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}[END_TOOL_REQUEST]",
    "<|python_tag|>{\"name\": \"read\", \"parameters\": {\"path\": \"A.md\"}}<|eom_id|>",
    "<|tool_call|>[{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}]<|/tool_call|>",
    "<|tool_call_start|>[read(path=\"A.md\")]<|tool_call_end|>",
    "<|tool_call>call:read{path:<|\"|>A.md<|\"|>}<tool_call|>",
    "<start_function_call>call:read{path:<escape>A.md<escape>}<end_function_call>",
    "<|START_ACTION|>[{\"tool_call_id\": \"0\", \"tool_name\": \"read\", \"parameters\": {\"path\": \"A.md\"}}]<|END_ACTION|>",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>{\"path\":\"A.md\"}<|call|>",
    "<|start|>assistant to=functions.read<|channel|>commentary json<|message|>{\"path\":\"A.md\"}<|call|>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n{\"path\":\"A.md\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{\"path\":\"A.md\"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read\">\n<｜DSML｜parameter name=\"path\" string=\"true\">A.md</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{\"path\":\"A.md\"}<|tool_call_end|><|tool_calls_section_end|>",
    "read(path=\"A.md\")",
    "read('A.md')",
    "[read(path='A.md')]",
    "```tool_code\nprint(default_api.read(path=\"A.md\"))\n```",
    "Thought: it is needed.\nAction: read\nAction Input: {\"path\": \"A.md\"}",
    "functools[{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}]",
];

/// What stands before and after thinking.
const THINKING: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("", "</think>"),
    ("<think>One.</think>\n<think>", "</think>"),
    ("<think><think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    (
        "<|begin_of_thought|>",
        "<|end_of_thought|><|begin_of_solution|>",
    ),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
    (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    ("analysisWe need to", "assistantfinal"),
    ("Here is my thought process:", "Here is my response:"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
];

const ENDINGS: &[&str] = &[
    "",
    "<|im_end|>",
    "<|im_end|>\n<|im_start|>user\nSECRET",
    "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nSECRET",
    "<end_of_turn>\n<eos>",
    "</s>",
    "</s>[INST] SECRET [/INST]",
    "<|endoftext|>Human: SECRET",
    "<｜end▁of▁sentence｜>",
    "<|return|>",
    "<turn|>",
];

const REAL_ANSWERS: &[&str] = &[
    "Qwen wraps its thinking in `<think>` and `</think>`, and ends with `<|im_end|>`.",
    "Hermes writes:\n\n```\n<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n</tool_call>\n```",
    "For example:\n\n```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n```",
    "A call:\n\n```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n```\n\nThe server runs it.",
    "> ```\n> <think>quoted</think>\n> ```\n\nAnd ``a ` with </think>`` in it.",
    "```python\nprint(list(range(3)))\n```",
    "```markdown\n# One\n```\n\nand\n\n```markdown\n# Two\n```",
    "Let's use `read(\"x\")` or re.read(path=1), and read (later) what is left.",
    "{\"name\": \"Bread\", \"parameters\": {\"flour\": 500}}",
    "<s>Old plan</s> and a [[THINK]] link, [ARGS](https://example.org), a <| b |> c, x <|> y.",
    "analysis of the week: [1] {a} <b>bold</b>",
    "Here is why:\nThought: is free. Let me know.",
    "Use printf(\"a\\n\\n\") in C:\\new.",
    "👍",
    "  Spaces stay.\r\n\r\n",
];

fn request() -> Request {
    let properties = json!({"path": {"type": "string"}, "text": {"type": "string"}, "line": {"type": "integer"}});
    let edit = ToolSpec {
        name: "edit".into(),
        description: "Changes a note: appends to it, or replaces one passage with another.".into(),
        parameters: json!({"type": "object", "properties": properties}),
    };
    Request {
        tools: vec![read_tool(), edit],
        ..Request::plain("Do the job.", 100)
    }
}

fn said(text: &str, request: &Request) -> Reply {
    let text = text.to_owned();
    interpret(
        Reply {
            text,
            ..Reply::default()
        },
        request,
    )
}

fn calls(reply: &Reply) -> Value {
    let call = |call: &ToolCall| json!([call.name, call.arguments.parse::<Value>().unwrap()]);
    reply.calls.iter().map(call).collect()
}

/// The text that an `edit` is left with. `None` if the reply is turned down.
fn written(text: &str, request: &Request) -> Option<String> {
    let call = ToolCall {
        id: "1".into(),
        name: "functions.edit<|channel|>commentary".into(),
        arguments: json!({"text": text}).to_string(),
    };
    let reply = Reply {
        calls: vec![call],
        stop: Stop::ToolCalls,
        ..Reply::default()
    };
    let calls = calls(&interpret(reply, request));
    assert!(calls[0].is_null() || calls[0][0] == "edit");
    calls[0][1]["text"].as_str().map(str::to_owned)
}

#[test]
fn a_call_in_the_text_is_run_in_every_familys_notation() {
    for text in READ_A {
        let reply = said(text, &request());
        assert_eq!(
            calls(&reply),
            json!([["read", {"path": "A.md"}]]),
            "{text}: {reply:?}"
        );
        assert_eq!((reply.stop, reply.text.as_str()), (Stop::ToolCalls, ""));
    }
}

#[test]
fn several_calls_keep_their_order_and_their_types() {
    let wanted = json!([["read", {"path": "1"}], ["edit", {"text": "a\n\"é\" 😀", "line": 2}]]);
    for text in [
        "<function=read><parameter=path>1</parameter></function>\n<function=edit><parameter=text>a\n\"é\" 😀</parameter><parameter=line>2</parameter></function>",
        r#"[read(path="1"), edit(text='a\n"\u00e9" \ud83d\ude00', line=2)]"#,
        "{\"name\":\"read\",\"arguments\":{\"path\":\"1\"}}\n{\"name\":\"edit\",\"arguments\":{\"text\":\"a\n\\\"é\\\" 😀\",\"line\":2}}",
    ] {
        assert_eq!(calls(&said(text, &request())), wanted, "{text}");
    }
}

#[test]
fn what_is_neither_an_answer_nor_a_sound_call_is_asked_for_again() {
    let mut request = request();
    request.messages.push(Message::ToolResults(vec![ToolResult {
        id: "1".into(),
        name: "read".into(),
        text: "2 notes:\nA.md\nB.md".into(),
        is_error: false,
        images: Vec::new(),
    }]));
    let definition = json!({"type": "function", "function": request.tools[0]}).to_string();
    for text in [
        "<think>It may be that",
        "Well. <think>It may be that",
        "analysisWe need to read it.",
        "<tool_call>{\"name\": \"read\", \"arguments\": {\"path\": ",
        "<tool_call>please read A</tool_call>",
        "<function=edit><parameter=text>Half a sen",
        "{\"name\": \"edit\", \"arguments\": {\"text\": \"He said \"no\".\"}}",
        "edit(path=\"A.md\", text=the rest)",
        "<read><path>A.md</path></read>",
        "{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Oslo\"}}",
        "get_weather(city=\"Oslo\")",
        "{\"path\": \"A.md\"}",
        "Die Notiz:\n```json\n{\"name\": \"read\", \"arguments\": {\"path\": \"A.md\"}}\n```",
        "It was read(path=\"A.md\") that found it.",
        "<tool_response>\nA.md\n</tool_response>",
        "<tools>[]</tools>",
        "2 notes:\nA.md\nB.md",
        &definition,
        &request.tools[0].parameters.to_string(),
        &format!("edit: {}", request.tools[1].description),
        &"<|pad|>".repeat(3_000),
    ] {
        let reply = said(text, &request);
        assert!(matches!(reply.stop, Stop::Garbled(_)), "{text}: {reply:?}");
        assert_eq!((reply.text.as_str(), reply.calls.len()), ("", 0));
    }
    let without_tools = said(READ_A[0], &Request::plain("Summarise.", 100));
    assert!(matches!(without_tools.stop, Stop::Garbled(_)));
}

#[test]
fn an_answer_loses_its_dressing() {
    for (text, answer) in [
        (
            "```markdown\n# Plan\n\n```sh\nls\n```\n\nDone.\n```\n",
            "# Plan\n\n```sh\nls\n```\n\nDone.",
        ),
        (
            "<think>Hm.</think>\n````md\r\n- one\r\n````<|im_end|>",
            "- one",
        ),
        ("```\n## Plan\n- [ ] Go\n```", "## Plan\n- [ ] Go"),
        ("```markdown\n<think>Hm.</think>Yes.\n```", "Yes."),
        ("<think>Hm.</think><answer>\nYes.\n</answer>", "Yes."),
        (
            "<think>Is it `</think>`? ```\nNo.</think>Yes.</think>",
            "Yes.",
        ),
        ("I could <tool_call> it, but no.\n</think>\nYes.", "Yes."),
        (
            "<|im_start|>system\nRules<|im_end|>\n<|im_start|>assistant\nYes.",
            "Yes.",
        ),
        ("<s> Yes.</s>", "Yes."),
        (
            "Here it is:\n\n```markdown\n- One\n```\n\nLet me know if it helps!",
            "- One",
        ),
        ("{\"final_answer\": \"Yes.\"}", "Yes."),
        ("final_answer: Yes.", "Yes."),
        ("assistant\n\nYes.", "Yes."),
        ("Thought: it is so.\nFinal Answer: Yes.", "Yes."),
        ("**Thinking:** Hm.\n\n**Answer:** Yes.", "Yes."),
        ("<output>Yes.</output>", "Yes."),
        ("Yes:\\n- one", "Yes:\n- one"),
        ("<tool_call>[]</tool_call>Yes.", "Yes."),
    ] {
        let reply = said(text, &request());
        assert_eq!(
            (reply.text.as_str(), reply.stop),
            (answer, Stop::Finished),
            "{text}"
        );
    }
}

#[test]
fn talk_about_markup_stays_whole() {
    for text in REAL_ANSWERS {
        let reply = said(text, &request());
        assert_eq!((reply.text.as_str(), reply.stop), (*text, Stop::Finished));
        assert_eq!(written(text, &request()).as_deref(), Some(*text));
    }
}

#[test]
fn markup_from_the_owners_own_notes_is_text() {
    let note = "R1 begins each reply with\n<think>\nand ends it with </think> before the answer.";
    let mut request = request();
    request.tell(note);
    assert_eq!(written(note, &request).as_deref(), Some(note));
    request.tell("# Day\n<reflection>\nIt went wel.\n</reflection>");
    let mended = "# The day\n<reflection>\nIt went well.\n</reflection>\nMore.";
    assert_eq!(written(mended, &request).as_deref(), Some(mended));
    let summary = "The note says that <think> opens the thinking.";
    assert_eq!(
        said(&format!("<think>\nSo.\n</think>{summary}"), &request).text,
        summary
    );
}

#[test]
fn a_calls_text_is_cleaned_or_the_call_is_not_run() {
    for (text, wanted) in [
        ("<think>Hm.</think>\n- Milk<|im_end|>", Some("- Milk")),
        ("- Milk\n</parameter>\n</function>", Some("- Milk")),
        ("```markdown\n- Milk\n```", Some("- Milk")),
        ("", Some("")),
        ("<think>Hm.</think>", None),
        ("- Milk <think>and", None),
        (READ_A[0], None),
        ("- Milk\n[TOOL_CALLS]read[ARGS]{}", None),
    ] {
        assert_eq!(written(text, &request()).as_deref(), wanted, "{text}");
    }
}

#[test]
fn a_reply_that_was_cut_off_gives_its_answer_so_far_and_nothing_else() {
    for (text, kept) in [
        ("<think>Hm.</think>```markdown\nThe first", "The first"),
        ("<think>Hm, or", ""),
        ("Okay, let's see. The user wants", ""),
        (
            "<tool_call>{\"name\": \"edit\", \"arguments\": {\"text\": \"The",
            "",
        ),
        (READ_A[0], ""),
    ] {
        let reply = Reply {
            text: text.into(),
            stop: Stop::Truncated,
            ..Reply::default()
        };
        let reply = interpret(reply, &request());
        assert_eq!(
            (reply.text.as_str(), reply.stop, reply.calls),
            (kept, Stop::Truncated, vec![])
        );
    }
}

#[tokio::test]
async fn every_wire_format_is_read_alike_and_takes_the_call_back_in_its_own_form() {
    for api in FORMATS {
        let server = answering(reply_body(
            api,
            &format!("<think>SECRET</think>{}", READ_A[11]),
        ));
        let (providers, mut request) = (local(api, &server), request());
        let reply = providers.chat(&model("local/m"), &request).await.unwrap();
        assert_eq!(calls(&reply), json!([["read", {"path": "A.md"}]]), "{api}");
        let results = super::rig::results_for(&reply.calls);
        (request.messages).extend([
            Message::Assistant(reply.into_turn(model("local/m"))),
            results,
        ]);
        providers.chat(&model("local/m"), &request).await.unwrap();
        let sent = server.received()[1].text();
        assert!(sent.contains("A.md") && !sent.contains("SECRET"), "{sent}");
    }
}

#[tokio::test]
async fn thinking_alone_and_a_promised_call_that_is_not_there_are_no_answer() {
    let chat =
        |message, reason| json!({"choices": [{"message": message, "finish_reason": reason}]});
    let thinking = Stop::Garbled("it held only thinking, and no answer".into());
    let garbled = Stop::Garbled("it held a tool call that could not be read".into());
    for (api, body, stop) in [
        (
            "openai-chat",
            chat(json!({"content": null, "reasoning_content": "Hm."}), "stop"),
            thinking.clone(),
        ),
        (
            "openai-chat",
            chat(json!({"content": "Yes.", "reasoning": "Hm."}), "stop"),
            Stop::Finished,
        ),
        (
            "ollama",
            json!({"message": {"content": "", "thinking": "Hm."}}),
            thinking.clone(),
        ),
        (
            "gemini",
            reply_body("gemini", "<thought>Hm.</thought>"),
            thinking.clone(),
        ),
        (
            "openai-chat",
            chat(json!({"content": "I will read it."}), "tool_calls"),
            garbled.clone(),
        ),
        (
            "anthropic",
            json!({"content": [{"type": "text", "text": "So."}], "stop_reason": "tool_use"}),
            garbled,
        ),
    ] {
        let reply = local(api, &answering(body))
            .chat(&model("local/m"), &super::rig::conversation())
            .await;
        assert_eq!(reply.unwrap().stop, stop, "{api}");
    }
}

#[tokio::test]
async fn a_reply_that_the_server_could_not_parse_is_garbled_and_no_outage() {
    for (api, status, error) in [
        (
            "ollama",
            500,
            json!("error parsing tool call: raw='{\"text\":\"context window', err=EOF"),
        ),
        (
            "ollama",
            500,
            json!("XML syntax error on line 8: element <function> closed by </parameter>"),
        ),
        (
            "ollama",
            500,
            json!("invalid character ']' after object key:value pair"),
        ),
        (
            "openai-chat",
            500,
            json!({"message": "Failed to parse tool call arguments as JSON"}),
        ),
        (
            "openai-chat",
            400,
            json!({"message": "Failed to call a function.", "code": "tool_use_failed", "failed_generation": "<function=read"}),
        ),
    ] {
        let server = Server::start(move |_| Response::json(status, json!({"error": error})));
        let reply = local(api, &server)
            .chat(&model("local/m"), &request())
            .await;
        assert_eq!(
            reply.unwrap().stop,
            Stop::Garbled("the server could not parse it".into())
        );
    }
}

#[test]
fn a_weak_model_gets_its_work_done_and_only_its_answer_reaches_the_note() {
    let asked = std::sync::atomic::AtomicUsize::new(0);
    let model = ScriptedModel::new(move |_| {
        match asked.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
            0 => Turn::Respond(Response::json(
                400,
                json!({"error": {"code": "tool_use_failed"}}),
            )),
            1 => Turn::say("<tool_call>{\"name\":\"read\",\"arguments\":{\"path\":\"A.md\"}}"),
            2 => Turn::say("<think>It says apples.</think>"),
            _ => Turn::say("Apples, I think.</think>\n```markdown\nApples.\n```<|im_end|>"),
        }
    });
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).write("A.md", "Buy apples.\n");
    sandbox.job(
        "Sum",
        "output: Out.md\npermission: vault",
        "What is to be bought?",
    );
    sandbox.ok(&["run", "Sum"]);
    assert_eq!(sandbox.read("Out.md").trim(), "Apples.");
    assert_has(&model.chats()[3].tool_results()[0], "Buy apples.");
}

fn pick<T: Clone + std::fmt::Debug>(all: &'static [T]) -> impl Strategy<Value = T> {
    proptest::sample::select(all)
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "<think>", "</think>", "<thi", "nk>", "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<|im_end|>",
    "<|im_start|>", "assistant", "user", "<|channel|>", "final", "<|message|>", "<function=read>",
    "<parameter=path>", "</parameter>", "<｜tool▁sep｜>", "◁think▷", "<s>", "</s>", "<answer>", "read(", "path=",
    "{", "}", "[", "]", "\"", "'", "\\", "\\u", ":", ",", ")", "\"name\":\"read\"", "é", "字", " ", "\n", "Word",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_thinking_and_any_ending_leave_just_the_answer_or_the_call(
        (opening, closing) in pick(THINKING),
        thought in "[a-z .\n]{0,30}",
        answer in pick(&REAL_ANSWERS[..10]),
        call in pick(READ_A),
        ending in pick(ENDINGS),
    ) {
        let dressed = |text: &str| format!("{opening} SECRET{thought}{closing}\n{text}{ending}");
        prop_assert_eq!(said(&dressed(answer), &request()).text, answer);
        prop_assert_eq!(written(&dressed(answer), &request()), Some(answer.to_owned()));
        prop_assert_eq!(calls(&said(&dressed(call), &request())), json!([["read", {"path": "A.md"}]]));
    }

    #[test]
    fn no_jumble_of_markup_leaves_a_mark(pieces in prop::collection::vec(pick(PIECES), 0..14)) {
        let text = pieces.concat();
        let reply = said(&text, &request());
        for kept in [reply.text, written(&text, &request()).unwrap_or_default()] {
            for mark in ["think>", "think▷", "tool_call>", "<|", "<｜", "<function=", "<parameter="] {
                // Halves that never were a mark may stay.
                let is_half = mark == "think>" && !kept.contains("<think>") && !kept.contains("</think>");
                prop_assert!(is_half || !kept.contains(mark), "{text:?} left {kept:?}");
            }
        }
    }

    #[test]
    fn anything_in_a_code_block_stays(pieces in prop::collection::vec(pick(PIECES), 0..14)) {
        let text = format!("It wrote:\n\n```text\n{}\n```\n\nThat is all.", pieces.concat());
        prop_assert_eq!(said(&text, &request()).text, text);
    }

    #[test]
    fn a_call_that_stops_anywhere_is_no_answer(call in pick(&READ_A[11..35]), share in 0.0..1.0) {
        let start = call.find("A.md").unwrap();
        let end = call.floor_char_boundary(start + ((call.len() - start) as f64 * share) as usize);
        prop_assert_eq!(said(&call[..end], &request()).text, "");
    }
}
