import '@xterm/xterm/css/xterm.css';
import './styles/base.css';
import './styles/layout.css';
import './styles/parts.css';
import { render } from 'preact';
import { App } from './App.tsx';

render(<App />, document.body.appendChild(document.createElement('div')));
