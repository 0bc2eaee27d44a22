// Functions for the expressions of tests. They are loaded before each page's own script.

var errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => errors.push(`refused by ${event.violatedDirective}`));

// all returns the elements that a selector finds, apart from hidden ones.
function all(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
}

function one(selector) {
  return all(selector)[0];
}

function texts(selector) {
  return all(selector).map((element) => element.textContent.trim().replace(/\s+/g, " "));
}

// inSight reports whether the start of an element is in the window, and nothing covers it.
function inSight(element) {
  const box = element.getClientRects()[0];
  return element.contains(document.elementFromPoint(box.left + 4, box.top + 4));
}

// deadLinks returns the links into the page that have no target.
function deadLinks() {
  return [...document.querySelectorAll('a[href^="#"]')].map((a) => a.hash).filter((hash) => !document.getElementById(hash.slice(1)));
}

// faintTexts returns the texts whose contrast is under 4.5 to 1, the least that WCAG allows.
function faintTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (color, opacity) => {
    canvas.globalAlpha = opacity;
    canvas.fillStyle = color;
    canvas.fillRect(0, 0, 1, 1);
  };
  const luminance = () => {
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const contrast = (element) => {
    const layers = [];
    for (let e = element; e; e = e.parentElement) {
      layers.unshift(getComputedStyle(e));
    }
    let opacity = 1;
    paint("white", 1);
    for (const style of layers) {
      opacity *= style.opacity;
      paint(style.backgroundColor, opacity);
    }
    const behind = luminance() + 0.05;
    paint(layers.at(-1).color, opacity);
    const ratio = (luminance() + 0.05) / behind;
    return Math.max(ratio, 1 / ratio);
  };

  // Elements with the same classes, under parents with the same classes, look the same.
  const kinds = new Map();
  for (const element of all("body *")) {
    if ([...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) {
      const parent = element.parentElement;
      kinds.set([element.tagName, element.id, element.className, parent.className, parent.parentElement.className].join(), element);
    }
  }
  return [...kinds.values()].filter((e) => contrast(e) < 4.5).map((e) => `${e.textContent}: ${contrast(e).toFixed(1)}`);
}
