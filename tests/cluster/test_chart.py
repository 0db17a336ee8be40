"""The Helm chart, against a real API server. No kubelet runs its pods."""

import json
import re
import subprocess

import pytest
import yaml
from support.needs import ROOT, cluster_tool
from support.server import run_server, wait_for
from support.services import free_ports, spawn

CHART = ROOT / "deploy" / "helm" / "noflip"
EMBEDDED = {
    "image": {"repository": "registry.example/noflip"},
    "secrets": {"access": "a", "tls": "t"},
}
CLUSTER = EMBEDDED | {
    "mode": "cluster",
    "mutualTls": True,
    "secrets": {"access": "a", "tls": "t", "database": "d", "s3": "s", "hub": "h"},
    "blobs": {"url": "s3://models/noflip", "endpoint": "http://s3:8333"},
    "env": [{"name": "NOFLIP_MAX_WAIT", "value": "2"}],
    "monitoring": {"serviceMonitor": True, "rules": True, "dashboard": True, "labels": {"a": "b"}},
}


def tool(name, *words, given=None, env=None, code=0):
    command = [cluster_tool(name), *words]
    done = subprocess.run(
        command, input=json.dumps(given), env=env or {}, capture_output=True, text=True
    )
    assert code is None or done.returncode == code, done.stdout + done.stderr
    return done


def render(values, code=0):
    return tool(
        "helm", "template", "x", CHART, "--kube-version", "1.34", "-f", "-", given=values, code=code
    )


def definition(kind):
    """A stand-in for the Prometheus operator's, which takes any fields."""
    plural, group = kind.lower() + "s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": versions,
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec,
    }


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    """The variables with which helm and kubectl reach it."""
    folder = tmp_path_factory.mktemp("kubernetes")
    *etcd_ports, port = free_ports(3)
    clients, peers = (f"http://127.0.0.1:{each}" for each in etcd_ports)
    key = folder / "accounts.key"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens").write_text("token,tester,1,system:masters\n")
    etcd = f"""--data-dir={folder}/etcd --listen-client-urls={clients}
        --advertise-client-urls={clients} --listen-peer-urls={peers}
        --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
    api = f"""--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --secure-port={port} --cert-dir={folder} --token-auth-file={folder}/tokens
        --service-account-key-file={key} --service-account-signing-key-file={key}
        --service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.0.0.0/24
        --endpoint-reconciler-type=none --disable-admission-plugins=ServiceAccount"""
    server = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": f"{folder}/apiserver.crt",
    }
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    env = {"KUBECONFIG": str(folder / "config"), "HOME": str(folder)}
    processes = [
        spawn(folder / "log", cluster_tool(name), *flags.split())
        for name, flags in (("etcd", etcd), ("kube-apiserver", api))
    ]

    def is_ready():
        assert all(each.poll() is None for each in processes), (folder / "log").read_text()
        return tool("kubectl", "get", "--raw", "/readyz", env=env, code=None).returncode == 0

    try:
        wait_for(is_ready)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            tool("kubectl", "create", "-f", "-", given=definition(kind), env=env)
        tool("kubectl", "wait", "--for=condition=established", "crd", "--all", env=env)
        yield env
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("values", [EMBEDDED, CLUSTER], ids=["embedded", "cluster"])
def test_it_installs_and_upgrades_where_pods_are_restricted(kubernetes, values):
    space = values.get("mode", "embedded")

    def run(name, *words, given=None):
        return tool(name, "-n", space, *words, given=given, env=kubernetes).stdout

    run("helm", "lint", "--strict", CHART, "--kube-version", "1.34", "-f", "-", given=values)
    run("kubectl", "create", "namespace", space)
    run("kubectl", "label", "namespace", space, "pod-security.kubernetes.io/enforce=restricted")
    run("helm", "install", "noflip", CHART, "-f", "-", given=values)
    run("helm", "upgrade", "noflip", CHART, "-f", "-", given=values | {"keep": 5})

    owners = json.loads(run("kubectl", "get", "statefulsets,deployments", "-o", "json"))["items"]
    assert len(owners) == (2 if values is CLUSTER else 1)
    for owner in owners:
        pod = owner["spec"]["template"] | {"apiVersion": "v1", "kind": "Pod"}
        pod["metadata"]["name"] = owner["metadata"]["name"]
        if owner["kind"] == "StatefulSet":
            pod["spec"]["volumes"].append({"name": "data", "emptyDir": {}})
        run("kubectl", "create", "-f", "-", given=pod)

    def selected_by(service):
        selector = json.loads(run("kubectl", "get", "service", service, "-o", "json"))["spec"][
            "selector"
        ]
        labels = ",".join(map("=".join, selector.items()))
        return run("kubectl", "get", "pods", "-l", labels, "-o", "name").split()

    assert selected_by("noflip") == selected_by("noflip-headless") == ["pod/noflip"]
    assert len(selected_by("noflip-metrics")) == len(owners)


def test_a_cluster_has_every_part_and_only_settings_that_the_server_knows():
    parts = {
        (each["kind"], each["metadata"]["name"]): each
        for each in yaml.safe_load_all(render(CLUSTER).stdout)
    }
    assert {"HorizontalPodAutoscaler", "PodDisruptionBudget", "ServiceMonitor"} <= {
        kind for kind, _ in parts
    }
    assert parts["PrometheusRule", "x-noflip"]["spec"] == yaml.safe_load(
        (ROOT / "deploy" / "alerts.yml").read_text()
    )
    dashboard = parts["ConfigMap", "x-noflip-dashboard"]["data"]["noflip.json"]
    assert dashboard == (ROOT / "deploy" / "grafana" / "noflip.json").read_text()

    server, worker = (
        parts["Deployment", name]["spec"]["template"]["spec"]["containers"][0]
        for name in ("x-noflip", "x-noflip-worker")
    )
    version = run_server("--version").stdout.split()[1]
    assert (server["image"], worker["image"]) == (
        f"registry.example/noflip:{version}",
        f"registry.example/noflip:{version}-cuda",
    )
    assert worker["resources"]["limits"]["nvidia.com/gpu"] == 1
    flags = re.findall(r"--([a-z-]+)", run_server("--help").stdout)
    known = {"NOFLIP_" + flag.upper().replace("-", "_") for flag in flags}
    assert {
        each["name"] for each in server["env"] + worker["env"] if "NOFLIP" in each["name"]
    } <= known


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"insecure": True}, "set image.repository"),
        (EMBEDDED | {"secrets": {"access": "a"}}, "set secrets.tls"),
        (EMBEDDED | {"mode": "cluster"}, "a cluster needs"),
        (CLUSTER | {"mode": "embedded"}, "unless mode is cluster"),
        (EMBEDDED | {"replicas": 3}, "replicas"),
        (CLUSTER | {"precision": "fp16"}, "needs a GPU"),
    ],
)
def test_values_that_would_not_work_are_refused(values, cause):
    assert cause in render(values, code=1).stderr
