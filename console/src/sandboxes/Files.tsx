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

interface Listing {
  entries: Entry[];
  truncated: boolean;
}

export function Files({ sandbox, session }: BoxProps): VNode {
  const { api } = usePlace();
  const [parts, setParts] = useState(sandbox.cwd.split('/').filter(Boolean));
  const [replacing, setReplacing] = useState<{ archive: Blob; warning: string }>();
  const [busy, setBusy] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const pathOf = (...names: string[]) => `/${[...parts, ...names].join('/')}`;
  const list = (signal?: AbortSignal) =>
    api.json<Listing>('POST', `${sessionUrl(session)}/fs/list`, { path: pathOf() }, { signal });
  const loaded = useLoad(list, session.id + pathOf());

  async function upload(archive: Blob) {
    await api.json('POST', `${sessionUrl(session)}/fs/write`, archive, { headers: { 'X-Cwd': '/' } });
    toast('Uploaded.');
    setReplacing(undefined);
    loaded.reload();
  }

  /** The folder is listed again, since the guest may have written to it. A file that is replaced keeps its mode. */
  async function offer(files: File[]) {
    setBusy(true);
    try {
      const { entries, truncated } = await list();
      const old = (file: File) => entries.find((entry) => entry.name === file.name);
      // The directory goes in the names, since a header could not hold every one.
      const archive = tar(files.map((file) => ({ path: pathOf(file.name).slice(1), file, mode: old(file)?.mode })));
      const names = files.filter(old).map((file) => file.name);
      if (names.length) setReplacing({ archive, warning: `This folder already has ${names.join(', ')}.` });
      else if (truncated)
        setReplacing({ archive, warning: 'This folder is too large to say whether it has these already.' });
      else if (files.length) await upload(archive);
    } catch (error) {
      toast(messageOf(error), true);
    }
    setBusy(false);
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
        else void offer([...(event.dataTransfer?.files ?? [])]);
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
            void offer([...(input.files ?? [])]);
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
          <Form
            danger
            submit="Replace"
            action={() => upload(replacing.archive)}
            onCancel={() => setReplacing(undefined)}
          >
            <p>{replacing.warning}</p>
          </Form>
        </Dialog>
      )}
    </div>
  );
}
