#!/bin/sh
# Starts Chromium as the sandbox needs it: with no screen, no traffic of its own, and no files among the tools'.

# A browser that was killed has left its folder behind.
for folder in /leakset/scratch/browser-*; do
    [ -d "/proc/${folder##*-}" ] || rm -rf "$folder"
done
export HOME=/leakset/scratch/browser-$$ TMPDIR=/leakset/scratch/browser-$$
mkdir -p "$HOME"

# Of two equal switches the later counts, so the caller's features are kept and added to.
off=AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,SpareRendererForSitePerProcess
off=$off,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,BackForwardCache,RenderDocument
on=NetworkServiceInProcess2
for word; do
    case $word in
        --disable-features=*) off=$off,${word#*=} ;;
        --enable-features=*) on=$on,${word#*=} ;;
    esac
done

# Its own sandbox cannot start inside this one. It does not read the variables that name the stand-in's authority.
exec /leakset/chromium "$@" --user-data-dir="$HOME/profile" --disable-features="$off" --enable-features="$on" \
    --headless --no-sandbox --ignore-certificate-errors --no-first-run --no-zygote --renderer-process-limit=1 \
    --disable-gpu --disable-software-rasterizer --disable-dev-shm-usage --disable-quic --disable-sync \
    --disable-background-networking --disable-component-update --disable-crash-reporter --disable-breakpad \
    --component-updater=url-source=about:blank --disable-site-isolation-trials
