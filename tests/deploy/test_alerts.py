"""The rules, fed with what a real node reports. deploy/alerts.test.yml has the made-up series."""

import subprocess

import yaml

from tests.deploy.machines import DEPLOY
from tests.faults.test_disk import write_until_refused
from tests.security.callers import metrics
from tests.support.machines import Disk
from tests.support.needs import needs, needs_mounts


def as_scraped(sample):
    name, _, labels = sample.removesuffix("}").partition("{")
    return f'{name}{{job="gerede",instance="n1",{labels}}}'


@needs("promtool")
@needs_mounts
def test_one_refused_write_raises_the_alert_of_a_full_disk(start_cluster, tmp_path):
    with Disk(tmp_path / "disk", 32) as disk:
        cluster = start_cluster(0)
        cluster.add().data.symlink_to(disk.path)
        cluster.start()
        [api] = cluster.apis
        before = metrics(api)
        disk.fill()
        write_until_refused(api)
        after = metrics(api)
    series = [
        {"series": as_scraped(it), "values": f"{before.get(it, '_')}x10 {after[it]}x10"}
        for it in after
    ]
    alert = {
        "exp_labels": {"severity": "critical", "instance": "n1"},
        "exp_annotations": {"summary": "n1 refuses writes until its disk has room"},
    }
    checks = [
        {"alertname": "GeredeDiskFull", "eval_time": time, "exp_alerts": alerts}
        for time, alerts in {"9m": [], "12m": [alert], "18m": []}.items()
    ]
    test = {"interval": "1m", "input_series": series, "alert_rule_test": checks}
    file = tmp_path / "test.yml"
    file.write_text(yaml.dump({"rule_files": [str(DEPLOY / "alerts.yml")], "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", file], check=True)
