// Two things that the theme leaves undone.

// On a phone, a tap on a link in a drawer closes the drawer.
document.addEventListener("click", (event) => event.target.closest("dialog a[href]")?.closest("dialog").close());

// The excerpts of search results leave out folded code, and the list of a page's headings.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    page.querySelectorAll(".cell details.hide, .lb-sources, .onlyprint, .bd-header-article").forEach((part) => part.remove());
    return toText(page.documentElement.outerHTML, anchor);
  };
});
