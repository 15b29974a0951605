"""Goes through Vercel's Python SDK, async or sync as the argument says, with nothing of Glovebox in it."""

import asyncio
import inspect
import subprocess
import sys
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any

import vercel.sandbox
import vercel.sandbox.sync

ASYNC = sys.argv[1] == "async"
sdk: Any = vercel.sandbox if ASYNC else vercel.sandbox.sync


async def done(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def every(items: Any) -> list[Any]:
    return [item async for item in items] if ASYNC else list(items)


async def enter(stack: AsyncExitStack, context: Any) -> Any:
    return await stack.enter_async_context(context) if ASYNC else stack.enter_context(context)


async def sh(box: Any, script: str, **options: Any) -> Any:
    return (await done(box.run_process("sh", ["-c", script], capture_output=True, check=True, **options))).stdout


async def commands(box: Any) -> None:
    assert await sh(box, "echo $A $B; pwd; id -u", env={"B": "€"}, cwd="/tmp", sudo=True) == "1 €\n/tmp\n0\n"
    assert await sh(box, "wc -c", input="x" * 700_000) == "700000\n"
    assert (await done(box.run_process("sleep", ["9"], kill_after=timedelta(seconds=0.2)))).returncode == 137
    piped = await done(box.create_process("cat", stdin=subprocess.PIPE))
    assert await done(piped.communicate("in")) == ("in", "")
    process = await done(box.create_process("sh", ["-c", "echo up; sleep 300"]))
    assert await done(process.stdout.readline()) == "up\n"
    await done(process.terminate())
    assert await done(process.wait()) == 143
    assert (await done(box.get_process(process.id))).returncode == 143
    assert process.id in [each.id for each in await done(box.query_processes())]


async def files(fs: Any) -> None:
    await done(fs.mkdir("a/b"))
    await done(fs.write_bytes("a/all", bytes(range(256))))
    await done(fs.write_text("a/b/note", "é"))
    await done(fs.rename("a/b/note", "a/note"))
    async with AsyncExitStack() as stack:
        (await enter(stack, fs.batch())).write_text("a/batched", "one")
        await done((await enter(stack, fs.open("a/streamed", "w"))).write("two\n"))
    async with AsyncExitStack() as stack:
        assert await done((await enter(stack, fs.open("a/streamed"))).readline()) == "two\n"
    assert await done(fs.read_bytes("a/all")) == bytes(range(256))
    assert [await done(fs.read_text(f"a/{name}")) for name in ("note", "batched")] == ["é", "one"]
    assert [await done(fs.is_dir("a/b")), await done(fs.is_file("a/b")), len(await done(fs.listdir("a")))] == [1, 0, 5]
    await done(fs.remove("a", recursive=True))
    assert not await done(fs.exists("a"))
    try:
        await done(fs.read_text("a"))
        raise AssertionError("a missing file was read")
    except sdk.SandboxPathNotFoundError:
        pass


async def terminal(box: Any) -> None:
    async with AsyncExitStack() as stack:
        session = await enter(stack, box.open_interactive("sh", ["-c", "read line; stty size; exit 3"]))
        await done(session.resize(91, 17))
        await done(session.stream.send(b"go\n") if ASYNC else session.stream.write(b"go\n"))
        assert b"17 91" in b"".join(await every(session.stream))
        assert await done(session.wait()) == 3


async def main() -> None:
    name = sys.argv[1]
    drive, created = await done(sdk.get_or_create_drive(name=name, max_size_bytes=1 << 26))
    box = await done(sdk.create_sandbox(name=name, env={"A": "1"}, ports=[3000], mounts={"/data": drive}))
    assert created and box.region == "lab1" and box.routes[0].port == 3000
    await commands(box)
    await files(box.fs)
    await terminal(box)
    user = await done(box.create_user("second"))
    await done(user.fs.write_text("own", "mine"))
    assert await sh(box.as_user("second"), "id -un; cat own") == "second\nmine"
    assert await sh(user, "echo $KEY", env={"KEY": "hunter2"}) == "hunter2\n"

    rule = sdk.NetworkPolicyRule(transform=[sdk.NetworkPolicyTransform(headers={"Authorization": "the-key"})])
    await done(box.update_network_policy(sdk.NetworkPolicy.custom({"ok.test": [rule]})))
    assert await sh(box, "curl -s https://ok.test/echo; echo kept | tee kept > /data/kept") == "you sent *******\n"
    await done(box.update(tags={"kind": name}))
    await done(box.extend_execution_time_limit(timedelta(minutes=1)))
    snapshot = await done(box.snapshot())
    assert (await done(sdk.get_snapshot(snapshot_id=snapshot.id))).size_bytes > 0
    await done(drive.fork(name=f"{name}-copy"))
    async with AsyncExitStack() as stack:
        fork = await enter(stack, sdk.fork_sandbox(source_sandbox=name, mounts={"/data": f"{name}-copy"}))
        copy = await enter(stack, sdk.create_sandbox(source=sdk.SnapshotSource(snapshot_id=snapshot.id)))
        assert [await sh(fork, "cat /data/kept"), await sh(copy, "cat kept")] == ["kept\n"] * 2
        assert len(await every(sdk.query_sandboxes(page_size=1))) >= 3

    box, created = await done(sdk.get_or_create_sandbox(name=name))
    assert not created and await sh(box, "cat kept") == "kept\n"
    await done(box.stop())
    box = await done(sdk.resume_sandbox(name=name))
    assert len(await every(sdk.query_sessions(name=name, page_size=2))) == 3
    assert len(await every(sdk.query_snapshots(name=name))) == 2
    await done((await done(sdk.get_sandbox(name=name))).destroy(delete_orphan_snapshots=True))
    await done((await done(sdk.get_drive(name_or_id=drive.id))).delete())
    await done(sdk.delete_drive(name=f"{name}-copy"))
    assert not [each for each in await every(sdk.query_drives()) if each.name.startswith(name)]
    print("passed")


asyncio.run(main())
