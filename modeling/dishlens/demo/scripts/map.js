// The page's script decides whether each new map is still wanted.
watch("value", () => element.dispatchEvent(new Event("dishlens-map", { bubbles: true })));
