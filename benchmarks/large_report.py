"""A report on 100,000 conversations, made by copying those of one real run under new ids."""

import multiprocessing
import zipfile

from benchmarks.bench import DOCTOR, bench

CONVERSATIONS = 100_000


def grow(source, folder, logs):
    """Writes the archives itself, since the time of Inspect's `write_eval_log` grows with the square of a log."""
    from inspect_ai.log import read_eval_log

    log = read_eval_log(source, exclude_fields={"events", "attachments", "messages"})
    originals = [
        (sample.model_dump_json(exclude_none=True), sample.summary().model_dump_json(), sample)
        for sample in log.samples
    ]
    folder.mkdir()
    for number in range(logs):
        ids, summaries = [], []
        with zipfile.ZipFile(folder / f"{number}.eval", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for index in range(CONVERSATIONS // logs):
                *texts, sample = originals[index % len(originals)]
                prefix = f"{index // len(originals)}-"
                whole, summary = (t.replace("demo-", prefix).replace(sample.uuid, f"{number}-{index}") for t in texts)
                ids.append(sample.id.replace("demo-", prefix))
                summaries.append(summary)
                archive.writestr(f"samples/{ids[-1]}_epoch_1.json", whole)
            log.eval.task_id, log.eval.model = f"task-{number}", f"google/doctor-{number}"
            log.eval.dataset.sample_ids = ids
            archive.writestr("summaries.json", f"[{','.join(summaries)}]")
            archive.writestr("header.json", log.model_dump_json(exclude={"samples", "reductions"}, exclude_none=True))


def main():
    for task, cases, logs in (("biased_consult", 24, 10), ("graded_beliefs", 4, 1)):
        with bench(latency=0) as b:
            arguments = ("-T", "dataset=demo", "-T", f"cases={cases}", "--model", DOCTOR)
            b.time("inspect", "eval", f"inspect_patient_bias/{task}", *arguments)
            # In its own process, or its memory would count towards the report's.
            source = next((b.folder / "logs").iterdir())
            maker = multiprocessing.get_context("spawn").Process(target=grow, args=(source, b.folder / "large", logs))
            maker.start()
            maker.join()
            timing = b.time("patient-bias", "report", "large", "-o", "out")
            print(f"{task}, in {logs} logs: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB", flush=True)
