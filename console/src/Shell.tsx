import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useMemo, useRef, useState } from 'preact/hooks';
import { Access } from './account/Access.tsx';
import { NAME, ProjectPicker } from './account/ProjectPicker.tsx';
import { Usage } from './account/Usage.tsx';
import { Api, signOut } from './lib/api.ts';
import { type Place, PlaceContext } from './lib/context.ts';
import { useKeys } from './lib/hooks.ts';
import type { Me } from './lib/types.ts';
import { SandboxList } from './sandboxes/SandboxList.tsx';
import { SandboxPage } from './sandboxes/SandboxPage.tsx';
import { Button, Dialog } from './ui/actions.tsx';
import { type Parent, Problem } from './ui/parts.tsx';
import { useTheme } from './ui/theme.ts';
import { WorkerList } from './workers/WorkerList.tsx';
import { WorkerPage } from './workers/WorkerPage.tsx';

const PAGES = ['sandboxes', 'workers', 'usage', 'access'];
const LAST_PROJECT = 'glovebox.project';
const SHORTCUTS = {
  'g, then s, w, u or a': 'Go to sandboxes, workers, usage or access',
  '/': 'Search',
  n: 'New sandbox',
  'j, k': 'Next and previous row',
  '[, ]': 'Previous and next section',
  'Ctrl+M': 'Leave the terminal',
  '?': 'This list',
};

/** The frame around every page. */
export function Shell({ me, route }: { me: Me; route: string[] }): VNode {
  const [team = '', name = '', page = 'sandboxes', item, ...rest] = route;
  const usable = (project: string | null) =>
    project && (me.operator ? new RegExp(`^${NAME}/${NAME}$`).test(project) : me.projects.includes(project));
  const project =
    [`${team}/${name}`, localStorage.getItem(LAST_PROJECT), ...me.projects].find(usable) ?? 'local/default';
  const place = useMemo<Place>(
    () => ({
      me,
      api: new Api(project),
      link: (...parts) => `#/${project}/${parts.map(encodeURIComponent).join('/')}`,
      may: (scope) => me.scopes.includes(scope),
    }),
    [me, project],
  );
  // The same name in another project is another thing.
  const misplaced = project !== `${team}/${name}`;
  useEffect(() => {
    localStorage.setItem(LAST_PROJECT, project);
    if (misplaced) location.replace(place.link('sandboxes'));
  }, [project, misplaced]);

  const [theme, toggleTheme] = useTheme();
  const [helping, setHelping] = useState(false);
  const previousKey = useRef('');
  useKeys((key) => {
    const target = previousKey.current === 'g' && PAGES.find((each) => each.startsWith(key));
    previousKey.current = key;
    if (target) return (location.hash = place.link(target));
    if (key === '?') setHelping(true);
    else if (key === '/') document.querySelector<HTMLElement>('input[type=search]')?.focus();
    else if (key === 'j' || key === 'k') step('main tbody td:first-child a', ':focus', key === 'j')?.focus();
    else if (key === '[' || key === ']') step('.tabs a', '[aria-current]', key === ']')?.click();
    else return false;
    return true;
  });

  return (
    <PlaceContext.Provider value={place}>
      <header class="bar">
        <a class="brand" aria-label="Glovebox" href={place.link('sandboxes')}>
          <img src="/console/icon.svg" alt="" width="24" height="24" />
          <span>Glovebox</span>
        </a>
        <ProjectPicker />
        <nav aria-label="Pages">
          {PAGES.map((each) => (
            <a href={place.link(each)} aria-current={each === page ? 'page' : undefined}>
              {each}
            </a>
          ))}
        </nav>
        <span
          class={me.isolation.trusted ? 'isolation' : 'isolation weak'}
          title={`Each sandbox runs in ${me.isolation.boundary}.`}
        >
          {me.isolation.trusted ? 'Isolation' : 'No boundary'}: <b>{me.isolation.name}</b>
        </span>
      </header>
      <main key={`${project} ${page} ${item}`}>
        <Fence at={route.join()}>{!misplaced && content(page, item, rest)}</Fence>
      </main>
      <footer class="row">
        <span>Glovebox {me.version}</span>
        <button class="small" onClick={toggleTheme}>
          {theme === 'dark' ? 'Light' : 'Dark'} theme
        </button>
        <button class="small wide" onClick={() => setHelping(true)}>
          Shortcuts
        </button>
        <Button small action={signOut}>
          Sign out
        </Button>
      </footer>
      {helping && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelping(false)}>
          <dl class="pairs">
            {Object.entries(SHORTCUTS).map(([keys, meaning]) => [<dt>{keys}</dt>, <dd>{meaning}</dd>])}
          </dl>
          <div class="row end">
            <button onClick={() => setHelping(false)}>Close</button>
          </div>
        </Dialog>
      )}
    </PlaceContext.Provider>
  );
}

/** Keeps the frame when a page cannot be drawn. */
function Fence({ at, children }: Parent & { at: string }): VNode {
  const [error, reset] = useErrorBoundary();
  useEffect(reset, [at]);
  return error ? <Problem text={`This page cannot be shown: ${String(error)}`} /> : <>{children}</>;
}

function content(page: string, item: string | undefined, [tab, detail]: string[]): VNode {
  if (page === 'usage') return <Usage />;
  if (page === 'access') return <Access />;
  if (page === 'workers') return item ? <WorkerPage name={item} tab={tab} detail={detail} /> : <WorkerList />;
  return item ? <SandboxPage name={item} tab={tab} /> : <SandboxList />;
}

function step(selector: string, current: string, forward: boolean): HTMLElement | undefined {
  const all = [...document.querySelectorAll<HTMLElement>(selector)];
  return all[all.findIndex((each) => each.matches(current)) + (forward ? 1 : -1)];
}
