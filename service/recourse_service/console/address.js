// The part of the address after `#`, such as `#/decision/ID` or `#/follow-up?show=expired`.
// A browser keeps addresses after signing out, so none holds a reference or a search. A person
// goes by the id of one of their decisions, which tells nothing without a key.

export function addressOf(path, id, query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${path}${id ? `/${id}` : ""}${search && `?${search}`}`;
}

export const personAddress = (person, path = "person") =>
  addressOf(path, person.decisions.at(-1).id);

export function readAddress() {
  const [, path, id, search] = location.hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(.*)/) ?? [];
  return { path, id, query: new URLSearchParams(search), state: history.state };
}

/**
 * Change the address without showing another page, so that a reload comes back here.
 * `state` comes back too, but is in no list of visited pages.
 */
export const noteAddress = (address, state = null) => history.replaceState(state, "", address);
