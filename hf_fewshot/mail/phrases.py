"""The words by which mail programs and people mark the parts of a mail, in some twenty languages.

Each pattern is tried on a line or a paragraph of bounded length, so that none can take long.
"""

import re

START = 20_000  # characters, which tell a text's form


def _any(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


ADDRESS = re.compile(r"[\w.+-]@[\w-]+\.\w")
BRACKETED_ADDRESS = re.compile(r"@[\w.-]+ ?>")
CLOCK = re.compile(r"\d[:h.]\d\d\b")
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[/.-]\d\d?[/.-]\d\d")
WROTE = _any(
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven|skrev|kirjoitti|napisał|pisze)",
    r"\b(?:napsal|írta|a scris|yazdı|έγραψε|написал|написав|пишет|menulis|đã viết|כתב|كتب)|写道|寫道|작성|書きました",
)
ORIGINAL = _any(
    "original (?:message|appointment|e-?mail)|reply message|ursprüngliche nachricht|original-?nachricht",
    "message d.origine|message original|mensaje original|mensagem original|messaggio originale",
    "oorspronkelijk bericht|ursprungligt meddelande|oprindelig meddelelse|opprinnelig melding|alkuperäinen viesti",
    "oryginalna wiadomość|wiadomość oryginalna|původní (?:zpráva|e-mail)|исходное сообщение|原始邮件|元のメッセージ",
)
REPLY_ABOVE = _any(
    r"(?:reply|respond|write|type)\b.{0,30}(?:above|below) this line|oberhalb dieser (?:zeile|linie)",
    "au-dessus de cette ligne|encima de esta línea|acima desta linha|sopra questa riga|boven deze (?:regel|lijn)",
)
FORWARDED = _any(
    "(?:begin )?forwarded message(?: from .*)?|forwarded by .*|(?:anfang der )?weitergeleiteten? (?:nachricht|e-mail)",
    "message transféré|début du message (?:réexpédié|transféré)|(?:inicio del )?mensaje reenviado",
    "(?:início da )?mensagem (?:re)?encaminhada|(?:inizio )?messaggio inoltrato|(?:begin )?doorgestuurd bericht",
    "vidarebefordrat meddelande|videresendt (?:meddelelse|melding)|пересылаемое сообщение|转发的?邮件|転送メッセージ",
)
FORWARD_PREFIX = _any(r"(?:fwd?|wg|tr|rv|enc|doorst|vb|转发) ?[:：]")
REPLY_PREFIX = _any(r"(?:re|aw|sv|antw|res|rif|odp|ynt|回复|答复) ?[:：]")
HEADERS = {
    "from": "from|von|de|da|van|från|fra|od|lähettäjä|от|от кого|发件人|寄件者|差出人|보낸 사람",
    "date": "sent|date|gesendet|datum|envoyé|enviado|enviado el|enviada em|enviada|fecha|data|inviato|verzonden|skickat"
    "|sendt|dato|wysłano|odesláno|lähetetty|отправлено|дата|发送时间|日期|送信日時|보낸 날짜",
    "subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|ämne|emne|temat|předmět|aihe|тема"
    "|主题|主旨|件名|제목",
    "other": "to|cc|bcc|reply-to|importance|attachments|an|kopie|à|pour|para|a|aan|till|til|do|dw|komu|vastaanottaja"
    "|кому|копия|收件人|抄送|宛先|받는 사람",
}
HEADER = re.compile(rf"\*?(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in HEADERS.items())})\s?[:：]\*?", re.I)

GREETING = _any(
    r"(?:hi|hello|hey|dear|good (?:morning|afternoon|evening)|hallo|guten (?:tag|morgen)|sehr geehrter?|bonjour|hola"
    r"|buenos días|olá|bom dia|ciao|buongiorno|salve|beste|hej|hei|dzień dobry|здравствуйте)"
    r"(?:(?: [\w./]+){0,4} ?,|(?: team| all| there| support)? ?[.!:]?)"
)
PASSING_ON = _any(r"(?:(?:fyi|fya|z\.? ?k|zur info|pour info|(?:please |pls )?see (?:the \w+ )?below)\W*)+")
REGARDS = _any(
    r"(?:with |(?:many )?thanks?(?: you)?(?: and| &|,) )?(?:(?:very )?best |kind(?:est)? |warm(?:est)? )?regards",
    r"(?:with )?(?:best|warm) wishes|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|yours|respectfully",
    r"(?:all the )?best|warmly|br|rgds|mfg|[lv]g",
    r"(?:mit )?(?:(?:freundliche|beste|viele|liebe|herzliche|schöne)[nm]? )?gr(?:ü|ue|u)(?:ß|ss)(?:en?)?",
    r"(?:bien |très )?cordialement|bien à vous|(?:meilleures |sincères )?salutations|(?:cordiali |distinti )?saluti",
    r"(?:un )?(?:cordial )?saludos?(?: cordiales)?|atentamente|atenciosamente|(?:com os )?(?:melhores )?cumprimentos",
    r"(?:met )?(?:vriendelijke )?groet(?:en)?|mvg|(?:med )?v[eä]n+lig\w? h[iä]ls\w+|mvh",
    r"(?:ystävällisin )?terveisin|pozdrawiam|z poważaniem|s pozdravem|saygılarımla|с уважением|此致|敬具",
)
THANKS = _any(
    r"(?:many )?thanks?(?: you)?(?: (?:so|very) much| a lot| again| in advance| for your (?:help|time))*|thx|cheers",
    r"danke|vielen dank(?: im voraus)?|merci(?: beaucoup| d.avance)?|(?:muchas )?gracias|obrigad[oa]|grazie(?: mille)?",
    r"(?:alvast )?bedankt|tack|takk?|kiitos|dziękuję|спасибо|谢谢",
)
AFTERTHOUGHT = _any(r"(?:p\.? ?p?\.?s|btw|also|edit|update|one more thing|by the way)\b")
CONTACT = _any(r"\d[\d ()./-]{7,}\d| \| |(?<!/)www\.|\w@\w|\b(?:ltd|limited|inc|llc|plc|gmbh)\b")
_SENT_FROM = (
    "sent (?:from|via|with|using)|get(?= outlook)|gesendet (?:von|mit)|von(?= .* gesendet)|obtener|obter o|télécharger"
    r"|envoyé (?:de|depuis|à partir de)|enviado d(?:esde|e|o)|inviato da\w*|(?:verzonden|verstuurd) (?:vanaf|met)"
    "|skickat från|sendt fra|wysłane z|odesláno z|lähetetty|отправлено (?:с|из)"
)
_DEVICE = (
    r"i?phone\w*|ipad\w*|android|samsung|galaxy|huawei|pixel|blackberry|smartphone|mobile|tablet|móvil|celular"
    "|outlook|(?-i:Mail)|gmail|protonmail"
)
_MODEL = r"(?-i:[A-Z\d])\w*|for|on|für|pour|para|per|voor|ios|i?phone|smartphone|device|app|gesendet|secure|email"
_EXCUSE = r"\W+(?:so |please |pls )*(?:excuse|forgive|pardon|sorry for).*"
DEVICE = _any(
    rf"(?:{_SENT_FROM})(?: \S+){{0,3}}? (?:{_DEVICE})(?:[ -](?:{_MODEL})){{0,5}}\W?(?: ?<?https?://\S+)?(?:{_EXCUSE})?",
    r"发自我的 ?\w+|iPhoneから送信",
)
PICTURE = _any(r"\[(?:cid|image):[^\]]*\]")

# A footer speaks of the mail itself, in a legal word and at least one more that is legal or postal.
THIS_MAIL = _any(
    r"\bthis (?:electronic )?(?:e-?mail|message|communication|transmission)|\bdiese[rn]? (?:e-?mail|nachricht)",
    r"\bcet? (?:message|courriel|e?-?mail)|\best[ea] (?:mensaje|mensagem|correo|e-?mail)",
    r"\bquest[oa] (?:messaggio|e-?mail)",
    r"\bdit (?:bericht|e-?mail)|\bdeze e-?mail|confidentiality notice|disclaimer|before printing|registered in",
    "if you are not (?:the|an) (?:intended|named)",
)
LEGAL = _any(
    r"confiden[tcz]i|privileg|intended|addressee|prohibited|\bliab|viruses|originated|before (?:you )?print",
    "company n|registered office|vertraulich|riservat|vertrouwelijk",
)
POSTAL = _any(
    "recipient|sender|in error|by mistake|unauthori|disclos|scanned|environment|outside|external|registered in",
    "checked for|irrtümlich|adressat|absender|empfänger|destinat|expéditeur|par erreur|por error|per errore",
    "geadresseerde",
)
FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ii]ch|[Mm]eine?|[Jj]e|mon|mi)\b")
