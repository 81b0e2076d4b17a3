#!/usr/bin/python3
"""Holds a running server to the OpenAPI document that it serves, and the document to the server.

usage: openapi_check.py PORT TOKEN_FILE
The server is on the loopback, and its state must fit the document's examples. It is changed.
"""
import http.client
import json
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import urlencode, urlsplit

import jsonschema  # type: ignore

Json = Any
JSON_TYPE = "application/json"
# These succeed only while an action is in one state, so check_action() takes them in order.
ACTION_STEPS = ("approveAction", "reportOrder", "declareRepaired", "undoAction")
PATIENCE_S = 40


@dataclass
class Operation:
    method: str
    path: str
    spec: Json
    parameters: list[Json]

    def query(self) -> list[Json]:
        return [parameter for parameter in self.parameters if parameter["in"] == "query"]

    def body(self) -> Json:
        return self.spec.get("requestBody", {}).get("content", {}).get(JSON_TYPE)

    def example_path(self) -> str:
        return self.path.format(**{p["name"]: p.get("example") for p in self.parameters})


def send(method: str, target: str, body: bytes | None,
         headers: dict[str, str]) -> tuple[int, str, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=30)
    connection.request(method, target, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.getheader("Content-Type", "").split(";")[0], answer.read()


def fetch(path: str) -> Json:
    status, _, text = send("GET", path, None, {})
    if status != 200:
        sys.exit(f"{path} answers {status}")
    return json.loads(text)


def objects_in(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for member in value if isinstance(value, list) else []:
        yield from objects_in(member)


class Checker:
    def __init__(self) -> None:
        self.token = Path(sys.argv[2]).read_text().strip()
        self.problems: set[str] = set()
        self.n_requests = 0
        self.document = fetch("/api/v1/openapi.json")
        # Clients are to allow for new members, but the document must name all that there are.
        for schema in objects_in(self.document):
            if schema.get("type") in ("object", ["object", "null"]) and "properties" in schema:
                schema.setdefault("additionalProperties", False)
        self.resolver = jsonschema.RefResolver(
            "http://server/api/v1/openapi.json", self.document,
            handlers={"http": lambda url: fetch(urlsplit(url).path)})
        self.operations = [
            Operation(method.upper(), path, spec, [*map(self.follow, spec.get("parameters", []))])
            for path, item in self.document["paths"].items() for method, spec in item.items()]

    def follow(self, value: Json) -> Json:
        return self.resolver.resolve(value["$ref"])[1] if "$ref" in value else value

    def validate(self, label: str, value: Json, schema: Json) -> None:
        validator = jsonschema.Draft202012Validator(schema, resolver=self.resolver)
        for error in validator.iter_errors(value):
            cause = jsonschema.exceptions.best_match([error])
            place = re.sub(r"\[\d+]", "[]", cause.json_path)
            self.problems.add(f"{label}: {place}: {cause.message[-200:]}")

    def check_document(self) -> None:
        for value in objects_in(self.document):
            self.follow(value)
        for schema in self.document["components"]["schemas"].values():
            jsonschema.Draft202012Validator.check_schema(schema)
        if len({it.spec["operationId"] for it in self.operations}) != len(self.operations):
            self.problems.add("an operationId is used twice")

    def check_routes(self) -> None:
        served = {(it["method"], it["path"], it["public"], *sorted(it["parameters"]))
                  for it in fetch("/api/v1")["routes"]}
        documented = {(it.method, re.sub("{.*}", "*", it.path), it.spec.get("security") == [],
                       *sorted(parameter["name"] for parameter in it.query()))
                      for it in self.operations}
        self.problems.update(f"only the server has {route}" for route in served - documented)
        self.problems.update(f"only the document has {route}" for route in documented - served)

    def ask(self, operation: Operation, expected: str, *, query: Json = None, path: str = "",
            body: Json = None, headers: Json = None) -> Json:
        """Sends the example, with these changes. `expected` is a pattern for the status."""
        values = {p["name"]: p["example"] for p in operation.query() if p.get("required")}
        values = {name: json.dumps(value).strip('"')
                  for name, value in (values | (query or {})).items() if value is not None}
        target = (path or operation.example_path()) + ("?" + urlencode(values) if values else "")
        if body is None and operation.body():
            body = operation.body()["example"]
        sent = {"Authorization": f"Bearer {self.token}", "Content-Type": JSON_TYPE}
        sent.update(headers or {})
        status, media_type, text = send(
            operation.method, target, None if body is None else json.dumps(body).encode(), sent)
        self.n_requests += 1

        label = f"{operation.method} {operation.path} answers {status}"
        content = self.follow(operation.spec["responses"].get(str(status), {})).get("content", {})
        if not re.fullmatch(expected, str(status)):
            self.problems.add(f"{label}, not {expected}, to {target}: {text[:200]!r}")
        if media_type not in content:
            self.problems.add(f"{label} as {media_type}, which is not documented")
            return {}
        answer = json.loads(text) if media_type == JSON_TYPE else text.decode()
        self.validate(label, answer, content[media_type]["schema"])
        return answer

    def check_parameter(self, operation: Operation, parameter: Json) -> None:
        name, schema = parameter["name"], parameter["schema"]
        good = [source[key] for source, key in
                [(parameter, "example"), (schema, "default"), (schema, "minimum")] if key in source]
        for value in good + schema.get("enum", []):
            self.validate(f"a value of {name}", value, schema)
            self.ask(operation, "200", query={name: value})
        if parameter.get("required"):
            self.ask(operation, "400", query={name: None})
        if schema.get("type") in ("integer", "boolean"):
            self.ask(operation, "400", query={name: -1})
        if "maximum" in schema:
            # A long poll has something to tell at once when it is asked for everything.
            beside = {"after": 0} if name == "wait" else {}
            self.ask(operation, "200|404", query={name: schema["maximum"]} | beside)
            self.ask(operation, "400", query={name: schema["maximum"] + 1})
        if "enum" in schema:
            refusal = self.ask(operation, "400", query={name: "other"}).get("error", "")
            listed = re.sub(r".* one of (.*), not .*", r"\1", refusal).split(", ")
            if set(listed) != set(schema["enum"]):
                self.problems.add(f"{operation.path}: {name} takes {listed}")

    def check_refusals(self, operation: Operation) -> None:
        self.ask(operation, "400", query={"unheard_of": 1})
        self.ask(operation, "403", headers={"Origin": "http://other.invalid"})
        public = operation.spec.get("security") == []
        self.ask(operation, "200" if public else "401", headers={"Authorization": ""})
        if "{" in operation.path:
            self.ask(operation, "404", path=re.sub("{.*}", "99999", operation.path))
        if any(p["name"] == "job" and p.get("required") for p in operation.query()):
            self.ask(operation, "404", query={"job": "no such job"})
        if body := operation.body():
            self.validate(f"the example of {operation.path}", body["example"], body["schema"])
            self.ask(operation, "400", body=body["example"] | {"unheard_of": 1})
            for key in self.follow(body["schema"]).get("required", []):
                self.ask(operation, "400",
                         body={name: it for name, it in body["example"].items() if name != key})
            self.ask(operation, "413", headers={"Content-Length": str(9 << 20)})
            self.ask(operation, "415", headers={"Content-Type": "text/plain"})

    def check_answer(self, operation: Operation) -> None:
        answer = self.ask(operation, "20[01]")
        # An empty list would say nothing about the schema of its members.
        if isinstance(answer, dict) and answer.get("total") == 0:
            self.problems.add(f"{operation.path} lists nothing")
        for parameter in operation.query():
            self.check_parameter(operation, parameter)

    def await_order(self, claim: Operation) -> Json:
        deadline = time.monotonic() + PATIENCE_S
        while not (answer := self.ask(claim, "200")).get("order"):
            if time.monotonic() > deadline:
                sys.exit("an approved action gives no order")
            time.sleep(0.05)
        return answer

    def check_action(self, by_id: dict[str, Operation]) -> None:
        """Takes the repeat offender's drain from its approval to its undoing."""
        action = next(it for it in self.ask(by_id["listActions"], "200")["actions"]
                      if it["quarantined"])

        def rule_once(name: str) -> None:
            for expected in ("200", "409"):
                self.ask(by_id[name], expected, path=by_id[name].path.format(id=action["id"]))

        rule_once("approveAction")
        report = {"ticket": self.await_order(by_id["claimOrder"])["ticket"], "result": "done"}
        rule_once("declareRepaired")
        for expected in ("200", "409"):
            self.ask(by_id["reportOrder"], expected, body=report)
        self.ask(by_id["undoAction"], "200", path=by_id["undoAction"].path.format(id=action["id"]))

    def run(self) -> None:
        self.check_document()
        self.check_routes()
        by_id = {it.spec["operationId"]: it for it in self.operations}
        self.check_action(by_id)
        # First what adds, then what reads, and last what ends the things that they read.
        for operation in sorted(self.operations, key=lambda it: (
                it.method == "DELETE" or it is by_id["endJob"], it.method == "GET")):
            self.check_refusals(operation)
            if operation.spec["operationId"] not in ACTION_STEPS:
                self.check_answer(operation)
            if operation is by_id["endJob"]:
                self.ask(by_id["putJob"], "20[01]")


def main() -> None:
    checker = Checker()
    checker.run()
    print(*sorted(checker.problems), sep="\n")
    print(f"{len(checker.operations)} operations, {checker.n_requests} requests")
    sys.exit(bool(checker.problems))


if __name__ == "__main__":
    main()
