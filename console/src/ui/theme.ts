import { useEffect, useState } from 'preact/hooks';

const KEY = 'glovebox.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const changes = new EventTarget();

const preferred = () => (system.matches ? 'dark' : 'light');
const current = () => localStorage.getItem(KEY) ?? preferred();

function apply(): void {
  document.documentElement.dataset.theme = current();
  changes.dispatchEvent(new Event('change'));
}

/** Choosing the system's own theme follows the system again. */
function toggle(): void {
  const next = current() === 'dark' ? 'light' : 'dark';
  if (next === preferred()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

system.addEventListener('change', apply);
apply();

export function useTheme(): [string, () => void] {
  const [theme, setTheme] = useState(current);
  useEffect(() => {
    const follow = () => setTheme(current());
    changes.addEventListener('change', follow);
    return () => changes.removeEventListener('change', follow);
  }, []);
  return [theme, toggle];
}
