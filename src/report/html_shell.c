#include "report/html_shell.h"

#include "report/escape.h"
#include "report/svg.h"

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
    "<meta name=\"color-scheme\" content=\"light dark\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n";

static const char STYLE[] =
    "body{max-width:1040px;margin:0 auto;padding:0 20px 60px;background:var(--paper);"
    "color:var(--ink);font:15px/1.5 system-ui,'Segoe UI',Helvetica,Arial,sans-serif}\n"
    "h1{font-size:14px;color:var(--dim);margin:24px 0 0}h2{font-size:26px;margin:8px 0}\n"
    "h3{font-size:19px;margin:40px 0 4px}h2,p,td,.line span{overflow-wrap:anywhere}\n"
    "section{margin-top:20px}h2~section,section~section{border-top:2px solid "
    "var(--rule);margin-top:48px;"
    "padding-top:24px}\n"
    "p{margin:8px 0}a{color:inherit}svg{max-width:100%;height:auto;overflow:visible}\n"
    ".note,small,th,output{color:var(--dim);font-size:13px}.bad{color:var(--bad);font-weight:600}\n"
    ".alert{border-left:4px solid var(--bad);background:var(--wash);padding:8px 12px}\n"
    ".headline{margin:16px 0;border:1px solid var(--rule);border-radius:8px}\n"
    ".headline:empty{display:none}.headline svg{display:block;margin:auto}\n"
    ".scroll{overflow-x:auto;margin:12px 0}table{border-collapse:collapse;min-width:100%;"
    "font-size:14px}\n"
    "th,td{padding:4px 10px;border-bottom:1px solid var(--rule);text-align:left;"
    "vertical-align:top}\n"
    "td:not(:last-child){white-space:nowrap;overflow-wrap:normal}td:last-child{min-width:9em}\n"
    ".n{text-align:right;font-variant-numeric:tabular-nums}\n"
    "summary{cursor:pointer}section>details,body>details{margin-top:24px}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:2px 20px;padding:8px 0;font-size:13px}\n"
    ".legend svg{margin-right:6px;vertical-align:-2px}\n"
    ".panels{display:flex;flex-wrap:wrap;align-items:flex-start;gap:20px 32px;margin-top:12px}\n"
    ".scale{position:sticky;top:0;z-index:1;background:var(--paper);color:var(--dim);"
    "border-bottom:1px solid var(--dim)}\n"
    ".line{display:grid;grid-template-columns:28% 48% 1fr;gap:1%;align-items:center;"
    "font-size:13px;line-height:1.3;min-height:24px}\n"
    ".line svg{display:block;width:100%}.line small{display:block;font-size:12px}\n"
    ".line>span{padding:3px 0}.line>:last-child{grid-column:3}.case{border-bottom:1px solid "
    "var(--rule)}\n"
    ".case summary:hover,.case[open]{background:var(--wash)}\n"
    ".block{content-visibility:auto;contain-intrinsic-size:auto 2150px}\n"
    ".filtered .block{contain-intrinsic-size:none}\n"
    "pre{margin:0;padding:10px;overflow-x:auto;font-size:12.5px}\n"
    "input{font:inherit;padding:4px 8px;width:20em;max-width:90%;color:inherit;"
    "background:var(--wash);border:1px solid var(--dim);border-radius:6px}\n"
    "@media(max-width:700px){.line{grid-template-columns:1fr}.line>:last-child{grid-column:1}}\n";

/* Only the filter needs it: the page is whole without. */
static const char SCRIPT[] =
    "for (const list of document.querySelectorAll('.cases')) {\n"
    "  const input = list.querySelector('input'), cases = [...list.querySelectorAll('.case')];\n"
    "  input.parentNode.hidden = false;\n"
    "  input.oninput = () => {\n"
    "    const words = input.value.toLowerCase().split(' ');\n"
    "    let shown = 0;\n"
    "    for (const item of cases) {\n"
    "      const text = item.firstChild.textContent.toLowerCase();\n"
    "      item.hidden = !words.every(word => text.includes(word));\n"
    "      shown += !item.hidden;\n"
    "    }\n"
    "    list.classList.toggle('filtered', shown < cases.length);\n"
    "    list.querySelector('output').value = `${shown} of ${cases.length}`;\n"
    "  };\n"
    "}\n";

void html_begin(FILE *out, const char *title) {
    fprintf(out, "%s<title>", HEAD);
    xml_print(out, "%s: innorm-bench", title);
    fputs("</title>\n<style>\n", out);
    svg_style(out);
    fprintf(out, "%s</style></head>\n<body><h1>innorm-bench</h1>\n", STYLE);
}

void html_end(FILE *out) {
    fprintf(out, "<script>\n%s</script></body></html>\n", SCRIPT);
}
