// Preloaded through NODE_OPTIONS by `glovebox env`. Vercel's clients have no setting for their server, so this sends
// their connections to the one in GLOVEBOX_URL, and leaves all others alone.
'use strict';

const fs = require('node:fs');
const net = require('node:net');
const tls = require('node:tls');

const VERCEL = /^((api\.|oidc\.)?vercel\.com|.+\.vercel\.run)\.?$/i;
const connect = tls.connect;

/**
 * @param {tls.ConnectionOptions} options
 * @returns {net.Socket}
 */
function connectToGlovebox(options) {
  const { GLOVEBOX_URL, GLOVEBOX_CA_FILE } = process.env;
  // Falling back would send code and files to Vercel.
  if (!GLOVEBOX_URL) {
    throw new Error('GLOVEBOX_URL is not set, but NODE_OPTIONS still loads the Glovebox redirect');
  }
  const url = new URL(GLOVEBOX_URL);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (url.protocol === 'https:') {
    return connect({
      host,
      port: Number(url.port || 443),
      servername: net.isIP(host) ? undefined : host,
      ALPNProtocols: ['http/1.1'],
      rejectUnauthorized: true,
      ca: GLOVEBOX_CA_FILE ? fs.readFileSync(GLOVEBOX_CA_FILE) : options.ca,
    });
  }
  if (!/^(localhost|127(\.\d+){3}|::1)$/.test(host)) {
    throw new Error('GLOVEBOX_URL must use https unless the server is on this machine');
  }
  const socket = net.connect(Number(url.port || 80), host);
  return socket.once('connect', () => socket.emit('secureConnect'));
}

/**
 * Takes every form of tls.connect: an options object, or a port and a host before one.
 * @param {...unknown} args
 * @returns {net.Socket}
 */
function redirect(...args) {
  /** @type {tls.ConnectionOptions} */
  const options = args.find((arg) => typeof arg === 'object') ?? {};
  const host = options.servername || options.host || args[1];
  if (typeof host !== 'string' || !VERCEL.test(host)) {
    return Reflect.apply(connect, tls, args);
  }
  const socket = connectToGlovebox(options);
  const listener = args.at(-1);
  return typeof listener === 'function' ? socket.once('secureConnect', () => listener.call(socket)) : socket;
}

Object.assign(tls, { connect: redirect });
require('node:module').syncBuiltinESMExports();
