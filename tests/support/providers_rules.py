"""What each provider's API documents that it refuses, and what Tillwatch promises never to send."""

import hashlib
import json
import re


class Broken(Exception):
    pass


def require(holds, rule):
    if not holds:
        raise Broken(rule)


def signature(*bound_to):
    return hashlib.sha256(json.dumps(bound_to, sort_keys=True).encode()).hexdigest()


def thinking_block(body, messages):
    """Bound to the system prompt, the tools and every earlier message, as newer models bind theirs."""
    return {"type": "thinking", "thinking": "", "signature": signature(body["system"], body["tools"], messages)}


def check_strict_schema(schema):
    require(not {"maxItems", "maxLength", "minLength", "minimum", "$ref"} & schema.keys(), "unsupported keyword")
    if schema["type"] == "object":
        require(schema.get("additionalProperties") is False, "a strict object must be closed")
        require(set(schema["required"]) == set(schema["properties"]), "every field must be required")
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        check_strict_schema(inner)


def check_tools(tools, schema_key):
    names = [tool["name"] for tool in tools]
    require(len(set(names)) == len(names) <= 128, "tool names must be unique, and 128 at most")
    require(all(re.fullmatch(r"[\w-]{1,64}", name) for name in names), "bad tool name")
    require(all(tool[schema_key]["type"] == "object" for tool in tools), "a tool takes an object")
    fields = [field for tool in tools for field in tool[schema_key]["properties"].values()]
    require(all(isinstance(field, dict) for field in fields), "a property's schema must be an object")


def check_anthropic(body):
    require(body.get("stream") is True, "long requests must stream")
    require(not {"temperature", "top_p", "top_k"} & body.keys(), "sampling parameters are not supported")
    require(body["thinking"]["type"] == "adaptive", "only adaptive thinking is supported")
    require(body["tool_choice"]["type"] in {"auto", "none"}, "tool choice cannot be forced")
    require(body["output_config"].get("effort", "high") in {"low", "medium", "high", "xhigh", "max"}, "bad effort")
    require(sum(bool(tool.get("strict")) for tool in body["tools"]) <= 20, "too many strict tools")
    require(json.dumps(body).count('"cache_control"') <= 4, "too many cache breakpoints")
    check_tools(body["tools"], "input_schema")
    check_strict_schema(body["output_config"]["format"]["schema"])
    messages, unanswered = body["messages"], []
    for place, message in enumerate(messages):
        blocks = message["content"]
        require(blocks and all(block.get("text", "x").strip() for block in blocks), "content must not be empty")
        require([block.get("tool_use_id") for block in blocks[: len(unanswered)]] == unanswered, "results come first")
        require(sum(block["type"] == "tool_result" for block in blocks) == len(unanswered), "a result with no call")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if message["role"] == "assistant":
            require(blocks[0] == thinking_block(body, messages[:place]), "thinking, or what came before it, changed")
            require(all("parsed_output" not in block for block in blocks), "extra inputs are not permitted")
    resumes_a_pause = len(messages[-1]["content"]) == 1 and messages[-1]["content"][0]["type"] == "thinking"
    require(messages[-1]["role"] == "user" or resumes_a_pause, "prefill is not supported")


def check_openai(body):
    require(body.get("store") is False and "previous_response_id" not in body, "storage must be off")
    require("temperature" not in body, "reasoning models take no temperature")
    check_tools(body["tools"], "parameters")
    for tool in body["tools"]:
        if tool.get("strict", True):
            check_strict_schema(tool["parameters"])
    check_strict_schema(body["text"]["format"]["schema"])
    items = body["input"]
    calls, outputs = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    require(calls == outputs, "every call needs its output")
    for before, item in zip([{}, *items], items, strict=False):
        if item.get("type") == "reasoning":
            require(item.get("encrypted_content") == signature(item["id"]), "reasoning is not stored")
        if item.get("type") in {"function_call", "message"}:
            require(before.get("type") in {"reasoning", "function_call", "message"}, "an item lacks its reasoning")


def check_ollama(body):
    require(not (body.get("format") and body.get("tools")), "a format suppresses tool calls")
    size = len(json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)) / 3
    require(size + body["options"]["num_predict"] <= body["options"].get("num_ctx", 4096), "the context overflows")
    functions = [tool["function"] for tool in body.get("tools", [])]
    check_tools(functions, "parameters")
    for function in functions:
        require(all(field.get("type") for field in function["parameters"]["properties"].values()), "a type was lost")
    called = [call["function"]["name"] for message in body["messages"] for call in message.get("tool_calls", [])]
    require(called == [m["tool_name"] for m in body["messages"] if m["role"] == "tool"], "results match by name")
