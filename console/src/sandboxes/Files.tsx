import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { usePlace } from '../lib/context.ts';
import { bytes, messageOf, visible } from '../lib/format.ts';
import { useLoad } from '../lib/hooks.ts';
import { tar } from '../lib/tar.ts';
import { Button, Dialog, Form, toast } from '../ui/actions.tsx';
import { Await, Empty, Table, Time } from '../ui/parts.tsx';
import { type BoxProps, sessionUrl } from './box.ts';

interface Entry {
  name: string;
  directory: boolean;
  link: boolean;
  mode: number;
  size: number;
  modifiedAt: number;
}

export function Files({ sandbox, session }: BoxProps): VNode {
  const { api } = usePlace();
  const [parts, setParts] = useState(sandbox.cwd.split('/').filter(Boolean));
  const [replacing, setReplacing] = useState<File[]>();
  const [busy, setBusy] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const pathOf = (...names: string[]) => `/${[...parts, ...names].join('/')}`;
  const loaded = useLoad(
    (signal) =>
      api.json<{ entries: Entry[]; truncated: boolean }>(
        'POST',
        `${sessionUrl(session)}/fs/list`,
        { path: pathOf() },
        { signal },
      ),
    session.id + pathOf(),
  );
  const exists = (file: File) => loaded.data?.entries.some((entry) => entry.name === file.name);

  async function upload(files: File[]) {
    // The directory goes in the names, since a header could not hold every one.
    await api.json(
      'POST',
      `${sessionUrl(session)}/fs/write`,
      tar(files.map((file) => new File([file], pathOf(file.name).slice(1)))),
      { headers: { 'X-Cwd': '/' } },
    );
    toast(files.length === 1 ? `Uploaded ${files[0]?.name}.` : `Uploaded ${files.length} files.`);
    setReplacing(undefined);
    loaded.reload();
  }

  function offer(files: File[]) {
    if (files.some(exists)) return setReplacing(files);
    if (!files.length) return;
    setBusy(true);
    upload(files)
      .catch((error: unknown) => toast(messageOf(error), true))
      .finally(() => setBusy(false));
  }

  async function download({ name }: Entry) {
    const { url } = await api.json<{ url: string }>('POST', '/console/api/download', {
      session: session.id,
      path: pathOf(name),
    });
    Object.assign(document.createElement('a'), { href: url, download: '' }).click();
  }

  const name = (entry: Entry) => (
    <span class="code">
      {entry.directory ? (
        <button class="link" onClick={() => setParts([...parts, entry.name])}>
          {visible(entry.name)}/
        </button>
      ) : (
        visible(entry.name)
      )}
      {entry.link && <i> link</i>}
    </span>
  );

  return (
    <div
      class="stack"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        const items = [...(event.dataTransfer?.items ?? [])];
        if (items.some((item) => item.webkitGetAsEntry()?.isDirectory))
          toast("Only files can be dropped here; 'glovebox cp' copies folders.", true);
        else offer([...(event.dataTransfer?.files ?? [])]);
      }}
    >
      <div class="row">
        <nav class="grow code" aria-label="Path">
          {['', ...parts].map((part, depth) => (
            <button class="link" onClick={() => setParts(parts.slice(0, depth))}>
              {visible(part)}/
            </button>
          ))}
        </nav>
        <button onClick={loaded.reload}>Refresh</button>
        <button class="primary" aria-busy={busy} disabled={!loaded.data} onClick={() => picker.current?.click()}>
          Upload
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget: input }) => {
            offer([...(input.files ?? [])]);
            input.value = '';
          }}
        />
      </div>
      <Await loaded={loaded}>
        {({ entries, truncated }) =>
          entries.length === 0 ? (
            <Empty title="This folder is empty">
              <p>Drop files here, or choose Upload.</p>
            </Empty>
          ) : (
            <>
              {truncated && (
                <p class="notice">
                  This folder has more than the {entries.length} entries shown. Use the terminal for the rest.
                </p>
              )}
              <Table
                rows={entries}
                id={(entry) => entry.name}
                columns={[
                  { title: 'Name', cell: name },
                  { title: 'Size', kind: 'number', cell: (entry) => !entry.directory && bytes(entry.size) },
                  { title: 'Mode', kind: 'wide number', cell: (entry) => entry.mode.toString(8) },
                  { title: 'Changed', kind: 'wide', cell: (entry) => <Time value={entry.modifiedAt} /> },
                  {
                    title: 'Actions',
                    kind: 'actions',
                    cell: (entry) =>
                      !entry.directory && (
                        <Button small label={`Download ${visible(entry.name)}`} action={() => download(entry)}>
                          Download
                        </Button>
                      ),
                  },
                ]}
              />
            </>
          )
        }
      </Await>
      {replacing && (
        <Dialog title="Replace files?" onClose={() => setReplacing(undefined)}>
          <Form danger submit="Replace" action={() => upload(replacing)} onCancel={() => setReplacing(undefined)}>
            <p>
              This folder already has{' '}
              {replacing
                .filter(exists)
                .map((file) => file.name)
                .join(', ')}
              .
            </p>
          </Form>
        </Dialog>
      )}
    </div>
  );
}
