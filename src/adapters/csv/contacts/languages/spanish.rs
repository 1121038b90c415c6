//! Spanish headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const SPANISH: Language = Language {
    headings: &[
        (Single("full_name"), "Nombre completo | Nombre mostrado | Mostrar nombre | Nombre y apellidos"),
        (Single("full_name"), "Nombre y apellido | Nombre | Nombres"),
        (Single("given_name"), "Primer nombre | Nombre de pila"),
        (Single("middle_name"), "Segundo nombre"),
        (Single("family_name"), "Apellidos | Apellido | Primer apellido | Apellido paterno | Apellido 1"),
        (Single("name_prefix"), "Tratamiento"),
        (Single("name_suffix"), "Sufijo"),
        (Single("nickname"), "Apodo"),
        (Single("organization"), "Organización | Compañía | Empresa"),
        (Single("department"), "Departamento"),
        (Single("title"), "Puesto | Cargo"),
        (Single("role"), "Profesión"),
        (Single("note"), "Notas | Observaciones | Comentarios"),
        (Single("birthday"), "Fecha de nacimiento | Cumpleaños"),
        (Single("anniversary"), "Aniversario de boda"),
        (BirthYear, "Año de nacimiento"),
        (BirthMonth, "Mes de nacimiento"),
        (DayOfBirthMonth, "Día de nacimiento"),
        (Email(""), "E-mail | Correo | Correo electrónico | Correo principal | Correo secundario"),
        (Email(""), "Dirección de correo electrónico | Dirección del correo electrónico"),
        (Email(""), "Dirección de correo electrónico principal | Dirección de correo electrónico secundaria"),
        (Phone(""), "Teléfono | Número de teléfono | Teléfono fijo | Teléfono principal"),
        (Phone("cell"), "Teléfono móvil | Móvil | Teléfono celular | Celular"),
        (Phone("fax"), "Fax | Número de fax"),
        (Phone("pager"), "Buscapersonas"),
        (Phone("main"), "Número de centralita de la organización"),
        (Website(""), "Página web | Sitio web"),
        (Categories(";"), "Categorías"),
        (Address(Unsaid, WHOLE), "Dirección | Domicilio"),
        (Address(Unsaid, "street"), "Calle"),
        (Address(Unsaid, "po_box"), "Apartado postal"),
        (Address(Unsaid, "city"), "Ciudad | Localidad | Población"),
        (Address(Home, "city"), "Ciudad actual"),
        (Address(Unsaid, "region"), "Provincia | Estado | Provincia o estado"),
        (Address(Unsaid, "postal_code"), "Código postal | CP"),
        (Address(Unsaid, "country"), "País | País o región"),
    ],
    places: &[
        (Home, "particular | personal | casa | de casa | del domicilio | de residencia"),
        (Home, "donde vive | donde vives | de la dirección personal"),
        (Business, "trabajo | de trabajo | del trabajo | de tu trabajo | donde trabajas"),
        (Business, "de la dirección del trabajo"),
        (Other, "Otro | Otra"),
    ],
    false_friends: "Cargo | CP",
    outlook: "Tipo de correo electrónico 2 | Nombre de pantalla de correo electrónico | Calle del trabajo",
    thunderbird: "Nombre mostrado | Mostrar nombre",
};
