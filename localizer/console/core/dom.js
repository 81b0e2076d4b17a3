// Describes elements, and changes the page in place to match, so that a refresh leaves focus, scroll,
// selection and typed text alone. A string only ever becomes a text node or an attribute's value.

const SVG = 'http://www.w3.org/2000/svg';

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * `name` is a tag with optional classes, as in "p.note". Props are attributes, but for `key`, which
 * names a member of a list, `on...` handlers, `value`, and `after`, which is given the element.
 * @param {string} name @param {Props | null} [props] @param {...Child} children @returns {VNode}
 */
export function h(name, props, ...children) {
  const [tag, ...classes] = name.split('.');
  const all = [...classes, props && props.class].filter(Boolean).join(' ');
  return {tag, props: {...props, class: all || null}, children};
}

/**
 * Keys by position count the empty places too, so a child that appears does not shift its siblings.
 * @param {Child[]} children @param {string} prefix @param {Map<string, VNode | string>} flat
 */
function flatten(children, prefix, flat) {
  children.forEach((child, index) => {
    if (Array.isArray(child)) {
      flatten(child, `${prefix}${index}.`, flat);
    } else if (child && typeof child === 'object') {
      const key = `${prefix}${child.tag}#${child.props.key}`;
      flat.set(child.props.key === undefined || flat.has(key) ? `${key}@${index}` : key, child);
    } else if (typeof child === 'number' || (child && child !== true)) {
      flat.set(prefix + index, String(child));
    }
  });
  return flat;
}

/** @param {Element} element @param {string} name @param {any} value */
function setProp(element, name, value) {
  const isProperty = name.startsWith('on') || (name === 'value' && element.matches('input, select'));
  if (isProperty) Reflect.set(element, name, value);
  else if (value === null || value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}

/** @param {Element} element @param {VNode} wanted @param {Props} before */
function update(element, wanted, before) {
  render(element, wanted.children);
  for (const name of Object.keys({...before, ...wanted.props})) {
    if (name !== 'key' && name !== 'after' && wanted.props[name] !== before[name])
      setProp(element, name, wanted.props[name]);
  }
  if (wanted.props.after) wanted.props.after(element);
}

/** @param {Element} parent @param {VNode | string} wanted @returns {ChildNode} */
function create(parent, wanted) {
  if (typeof wanted === 'string') return document.createTextNode(wanted);
  if (wanted.tag === 'svg' || parent.namespaceURI === SVG) return document.createElementNS(SVG, wanted.tag);
  return document.createElement(wanted.tag);
}

/**
 * Makes the element's children match.
 * @param {Element} parent @param {Child} children
 */
export function render(parent, children) {
  const wanted = flatten([children], '', new Map());
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const record = drawn.get(node);
    if (record && wanted.has(record.key)) kept.set(record.key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) || create(parent, child);
    const before = drawn.get(node);
    // Moving a node would take its focus, so the others go around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    drawn.set(node, {key, props: typeof child === 'string' ? {} : child.props});
    if (typeof child !== 'string') update(/** @type {Element} */ (node), child, before ? before.props : {});
    else if (node.nodeValue !== child) node.nodeValue = child;
  }
}

/**
 * An element that is known to be on the page.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A handler for `onsubmit` that is given the form's fields, trimmed.
 * @param {(fields: Record<string, string>) => unknown} act @returns {(event: Event) => void}
 */
export function submitted(act) {
  return event => {
    event.preventDefault();
    const data = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
    act(Object.fromEntries([...data].map(([name, value]) => [name, String(value).trim()])));
  };
}
