"""A real Ollama server, with a model far too small for the job: it must be harmless."""

import os
import subprocess

import pytest

from apps.investigations import service
from apps.llm.conversation import Conversation
from apps.llm.errors import ModelError
from apps.llm.messages import Brief
from apps.policy.meter import Meter
from apps.policy.models import Policy, Switch
from tests.support.servers import Server, free_port, program

pytestmark = pytest.mark.ollama

MODELFILE = '''FROM {weights}
PARAMETER num_thread 1
TEMPLATE """{template}"""
'''
TEMPLATE = """{{ if .Tools }}<|im_start|>system
Tools:{{ range .Tools }} {{ .Function.Name }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    binary, folder, port = program("ollama", "ollama"), tmp_path_factory.mktemp("ollama"), free_port()
    weights = os.environ.get("TEST_OLLAMA_WEIGHTS") or pytest.skip(
        "set TEST_OLLAMA_WEIGHTS to a folder that holds HuggingFaceTB/SmolLM2-135M-Instruct"
    )
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    (folder / "Modelfile").write_text(MODELFILE.format(weights=weights, template=TEMPLATE))
    with Server([binary, "serve"], port, folder / "log", env):
        subprocess.run([binary, "create", "smol", "-f", folder / "Modelfile"], env=env, check=True, capture_output=True)
        yield env["OLLAMA_HOST"]


@pytest.fixture
def policy(db, ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama)
    monkeypatch.setattr("apps.llm.adapters.ollama_chat.LONGEST_REPLY_TOKENS", 200)  # it rambles, slowly
    Switch.objects.update_or_create(name=Switch.Name.LOCAL_ONLY, defaults={"is_on": True})
    return Policy.objects.create(context_tokens=8192)


@pytest.mark.parametrize(
    "question",
    [
        "What caused the outage in Old Port on 18 March?",
        "Why did terminal SN00359 go offline on 18 March?",
        "Something looks wrong. Can you check?",
    ],
)
def test_a_useless_model_changes_no_conclusion(network_outage, policy, question):
    network_outage.drop(network_outage.terminals[-1:])
    alone = service.run_now(service.open_investigation(question))
    report = service.run_now(service.open_investigation(question, provider="ollama", model="smol"))
    assert (report.model_id, report.input_tokens > 1000, report.output_tokens > 0) == ("smol", True, True)
    conclusion = {"status", "headline", "cause", "culprit", "confidence", "finding"}
    assert report.model_dump(include=conclusion) == alone.model_dump(include=conclusion)


def test_a_model_that_was_never_pulled_is_named(policy):
    choice = policy.model_choice("ollama", "absent")
    with pytest.raises(ModelError, match="Ollama has no such model"):
        Conversation(choice, Brief("", (), {}), Meter(policy, choice, "test"), 30).send("Hello")
