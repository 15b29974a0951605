// xterm.js makes style sheets and style attributes, which the content security policy forbids, and its documentOverride
// misses one of them. So sheets that a script makes get the page's nonce, and a span's attribute is set as CSS.
const nonce = document.querySelector('script')?.nonce ?? '';
const create = document.createElement.bind(document);

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value;
  else HTMLElement.prototype.setAttribute.call(this, name, value);
}

document.createElement = (tag: string, options?: ElementCreationOptions) =>
  Object.assign(create(tag, options), tag === 'style' ? { nonce } : tag === 'span' ? { setAttribute } : {});

export {};
