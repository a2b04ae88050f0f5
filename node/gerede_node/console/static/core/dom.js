// Pages describe what they show, and `patch` changes the document to match. Elements that stay
// keep their focus, selection and transitions. A string only ever becomes text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/**
 * Describes an element: `h("a.quiet", { href }, "text")`. Siblings that move need a `key`. A child
 * that is a function is given the element, and describes its content.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const given = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, given.class].filter(Boolean).join(" ");
  return new Description(tag, { ...given, class: names || null }, rest);
}

class Description {
  constructor(tag, { key, ...attributes }, children) {
    Object.assign(this, { tag, key, attributes, children });
  }
}

export function patch(root, content) {
  const focused = document.activeElement;
  patchChildren(root, [content]);
  // Moving an element, as a live ranking does, takes its focus away.
  if (document.activeElement === document.body) focused?.focus({ preventScroll: true });
}

/** Each child with its position among the nested lists, which a list's growth does not shift. */
function positioned(parent, child, position = "") {
  if (typeof child === "function") return positioned(parent, child(parent), position);
  if (Array.isArray(child))
    return child.flatMap((it, at) => positioned(parent, it, `${position}.${at}`));
  return child == null || child === false || child === "" ? [] : [[child, position]];
}

function patchChildren(parent, children) {
  const unused = new Map([...parent.childNodes].map((node) => [described.get(node)?.place, node]));
  const nodes = positioned(parent, children).map(([child, position]) => {
    const place = `${child.tag} ${child.key === undefined ? position : `#${child.key}`}`;
    const node = unused.get(place) ?? create(parent, child.tag);
    unused.delete(place);
    update(node, child);
    described.set(node, { place, attributes: child.attributes });
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(parent, tag) {
  if (!tag) return document.createTextNode("");
  const drawn = tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child) {
  if (!(child instanceof Description)) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  patchChildren(node, child.children);
  const before = described.get(node)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    if (before[name] !== child.attributes[name]) set(node, name, child.attributes[name]);
  }
}

function set(node, name, value) {
  if (name.startsWith("on") || name === "value") node[name] = value ?? "";
  // The Content-Security-Policy forbids the style attribute, but not the style object.
  else if (name === "style") node.style.cssText = value ?? "";
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
