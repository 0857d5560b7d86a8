// Call `action` only after `delay` milliseconds have passed with no further call.
export function debounce(action, delay) {
  let timer = null;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = null;
      action(...values);
    }, delay);
  };
}
